#include "binding/bound.hpp"

#include <atomic>
#include <utility>

namespace troupe::detail::dag {
namespace {

std::atomic<std::uint64_t> nodes_bound = 0;

}  // namespace

bound::bound(vertex_kind kind, std::string default_name)
    : kind{kind}, order{nodes_bound++}, name_{std::move(default_name)} {}

bound::~bound() {
  // The outermost destructor releases the whole chain in a loop, where recursion would overflow the stack.
  static thread_local std::vector<link>* releasing = nullptr;
  for (bound_ptr& each : waits_for) links.push_back({std::move(each)});
  if (releasing) {
    for (link& each : links) releasing->push_back(std::move(each));
    return;
  }
  releasing = &links;
  while (!links.empty()) {
    const link last = std::move(links.back());
    links.pop_back();
  }
  releasing = nullptr;
}

bound::naming bound::name() const {
  const std::scoped_lock lock{name_mutex_};
  return name_;
}

void bound::rename(std::string_view text) {
  if (text.empty()) throw input_error{"a node's name cannot be empty"};
  const std::scoped_lock lock{name_mutex_};
  name_ = {.text = std::string{text}, .chosen = true};
}

void bound::forget_programs() const {
  const std::scoped_lock lock{programs_mutex_};
  programs_.clear();
}

void rename(const bound_ptr& node, std::string_view name) {
  node->rename(name);
}

}  // namespace troupe::detail::dag
