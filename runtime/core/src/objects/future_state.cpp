#include "core/objects/future_state.hpp"

#include "core/objects/unread_failures.hpp"

namespace troupe::detail {
namespace {

/// Releases refs in a loop, since refs inside values form chains on which recursion would overflow the stack.
void release_iteratively(std::vector<object>& refs) {
  static thread_local std::vector<object>* releasing = nullptr;
  if (releasing) {
    for (object& each : refs) releasing->push_back(std::move(each));
    return;
  }
  releasing = &refs;
  while (!refs.empty()) {
    const object last = std::move(refs.back());
    refs.pop_back();
  }
  releasing = nullptr;
}

}  // namespace

future_state::~future_state() {
  if (drops) {
    // Other processes may still hold the object, so its directory decides whether to report the failure.
    const bool is_unread = tracked.use_count() == 1 && !tracked->is_read.exchange(true);
    drops->push({id, std::move(references), is_unread ? tracked->job : endpoint{},
                 borrowed && result.failed && !is_used});
  }
  if (!result.content.refs.empty()) release_iteratively(result.content.refs);
}

void future_state::mark_read() const {
  is_used = true;
  if (tracked) tracked->is_read = true;
}

const value& content_of(const future_state& resolved) {
  if (!resolved.result.failed) return resolved.result.content;
  resolved.mark_read();
  throw_failure(failure_in(resolved.result.content));
}

}  // namespace troupe::detail
