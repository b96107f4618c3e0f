#pragma once

#include <deque>
#include <map>

#include "core/calls/pending_call.hpp"

namespace troupe::detail {

/// The tasks whose arguments are ready. Those that read stored results come before those of earlier
/// generations, which would make more of them, so that a store is emptied before it is filled. One generation
/// keeps its order.
class ready_calls {
public:
  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }
  call_ptr& front() { return later_.empty() ? first_.front() : later_.begin()->second.front(); }

  void push_back(const call_ptr& call) { generation_of(*call).push_back(call); }
  void push_front(const call_ptr& call) { generation_of(*call).push_front(call); }
  void pop_front() {
    --size_;
    if (later_.empty()) return first_.pop_front();
    later_.begin()->second.pop_front();
    if (later_.begin()->second.empty()) later_.erase(later_.begin());
  }

private:
  std::deque<call_ptr>& generation_of(const pending_call& added) {
    ++size_;
    const std::uint32_t generation = added.result->run.generation;
    return generation == 0 ? first_ : later_[generation];
  }

  std::deque<call_ptr> first_;  ///< Apart from the others, since most calls read nothing that is stored.
  std::map<std::uint32_t, std::deque<call_ptr>, std::greater<>> later_;
  std::size_t size_ = 0;
};

}  // namespace troupe::detail
