#include "troupe/detail/call_site.hpp"

#include <mutex>
#include <set>

namespace troupe::detail {
namespace {

/// Bounds the stored texts, since a node sees the call sites of every program that it runs a DAG for.
constexpr std::size_t kept_max = 100'000;

}  // namespace

interned_text::interned_text(std::string_view text) {
  if (text.empty()) return;
  static auto* const mutex = new std::mutex;
  static auto* const kept = new std::set<std::string, std::less<>>;
  const std::lock_guard lock{*mutex};
  if (const auto found = kept->find(text); found != kept->end()) {
    text_ = found->c_str();
  } else if (kept->size() < kept_max) {
    text_ = kept->emplace(text).first->c_str();
  }
}

std::string call_site::text() const {
  const std::string_view path = file_;
  const std::string name{path.substr(path.rfind('/') + 1)};
  return line_ == 0 ? name : name + ':' + std::to_string(line_);
}

}  // namespace troupe::detail
