#pragma once

#include <deque>
#include <map>

#include "core/calls/consumer_backlog.hpp"

namespace troupe::detail {

/// The tasks whose arguments are ready. Those that read large results come before those of earlier
/// generations, which would make more of them, so that memory is freed before it is filled. One generation
/// keeps its order, except that producers can be held back.
class ready_calls {
public:
  /// Those that are held do not count, in this and the next two.
  bool empty() const { return size() == 0; }
  std::size_t size() const { return size_ - (is_holding_ ? held_.size() : 0); }
  call_ptr& front() { return next().front(); }

  void push_back(const call_ptr& call) { generation_of(*call).push_back(call); }
  void push_front(const call_ptr& call) { generation_of(*call).push_front(call); }
  void pop_front() {
    --size_;
    next().pop_front();
    if (!later_.empty() && later_.begin()->second.empty()) later_.erase(later_.begin());
  }

  /// While producers are held, call it again after each change.
  void hold_producers(bool holds) {
    is_holding_ = holds;
    for (; holds && !first_.empty() && consumer_backlog::feeds_backlog(*first_.front()); first_.pop_front())
      held_.push_back(std::move(first_.front()));
  }

private:
  std::deque<call_ptr>& next() {
    return !later_.empty() ? later_.begin()->second : is_holding_ || held_.empty() ? first_ : held_;
  }

  std::deque<call_ptr>& generation_of(const pending_call& added) {
    ++size_;
    const std::uint32_t generation = added.result->run.generation;
    return generation == 0 ? first_ : later_[generation];
  }

  std::deque<call_ptr> first_;  ///< Apart from the others, since most calls read nothing large.
  std::deque<call_ptr> held_;   ///< Taken from the front of `first_`.
  std::map<std::uint32_t, std::deque<call_ptr>, std::greater<>> later_;
  std::size_t size_ = 0;
  bool is_holding_ = false;
};

}  // namespace troupe::detail
