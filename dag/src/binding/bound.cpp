#include "binding/bound.hpp"

#include <atomic>
#include <utility>

#include "execution/program.hpp"
#include "passes/settings.hpp"

namespace troupe::detail::dag {
namespace {

constexpr std::size_t programs_max = 8;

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

program_ptr bound::current_program() const {
  const std::string key = ambient_settings_key();
  const std::uint64_t edition = graphs_edition();
  std::unique_lock lock{programs_mutex_};
  if (std::exchange(edition_, edition) != edition) programs_.clear();
  if (const auto found = programs_.find(key); found != programs_.end()) return found->second;
  // Passes may be a user's code.
  lock.unlock();
  program_ptr made = optimize(*this, {});
  lock.lock();
  if (edition_ != edition) return made;
  if (programs_.size() >= programs_max) programs_.clear();
  return programs_.emplace(key, made).first->second;
}

void bound::forget_programs() const {
  const std::scoped_lock lock{programs_mutex_};
  programs_.clear();
}

void rename(const bound_ptr& node, std::string_view name) {
  node->rename(name);
}

std::vector<object> execute(const bound& root, std::span<const given_input> inputs) {
  return execute(*root.current_program(), inputs);
}

}  // namespace troupe::detail::dag
