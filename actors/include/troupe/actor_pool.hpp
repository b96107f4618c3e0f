#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <ranges>
#include <utility>
#include <vector>

#include "troupe/generator.hpp"
#include "troupe/handle.hpp"

namespace troupe {

/// Actors of one class that share a list of work. Each gets its next item when it has finished one, so a slow
/// actor or item holds up no other.
template <class Class>
class actor_pool {
public:
  explicit actor_pool(std::vector<handle<Class>> actors) : actors_{std::move(actors)} {
    if (actors_.empty()) throw input_error{"a pool needs at least one actor"};
  }

  const std::vector<handle<Class>>& actors() const { return actors_; }

  /// Calls `Method` on each item, and yields the results in the items' order. Items are taken only as results
  /// are read. Reading throws the error of a call that failed.
  template <auto Method, std::ranges::input_range Items>
  generator<detail::result_of<Method>> map(Items items) const {
    return run<Method>(actors_, std::move(items), true);
  }

  /// The same, but yields each result as soon as it is there.
  template <auto Method, std::ranges::input_range Items>
  generator<detail::result_of<Method>> map_unordered(Items items) const {
    return run<Method>(actors_, std::move(items), false);
  }

private:
  /// How many results, per actor, may wait behind an earlier one that is unfinished.
  static constexpr std::size_t unread_max = 64;

  template <auto Method, class Items>
  static generator<detail::result_of<Method>> run(std::vector<handle<Class>> idle, Items items,
                                                  bool in_order) {
    using result = ref<detail::result_of<Method>>;
    const std::size_t backlog_max = idle.size() * unread_max;
    std::vector<handle<Class>> busy;
    std::vector<result> running;  // Parallel to `busy`.
    std::deque<result> unread;    // In the items' order. Used only if `in_order`.

    // An input may wait for its next item, so it is stepped only when an actor is there to take one.
    auto item = std::ranges::begin(items);
    bool is_taken = false;
    const auto has_item = [&] {
      if (std::exchange(is_taken, false)) ++item;
      return item != std::ranges::end(items);
    };
    for (;;) {
      for (; !idle.empty() && unread.size() < backlog_max && has_item(); is_taken = true) {
        busy.push_back(std::move(idle.back()));
        idle.pop_back();
        running.push_back(busy.back().template method<Method>().remote(*item));
        if (in_order) unread.push_back(running.back());
      }
      if (running.empty()) co_return;

      const result finished = troupe::wait(running).ready.front();
      const auto freed = std::ranges::find(running, finished) - running.begin();
      idle.push_back(std::move(busy[freed]));
      busy.erase(busy.begin() + freed);
      running.erase(running.begin() + freed);
      if (!in_order) co_yield finished.get();
      for (; !unread.empty() && std::ranges::count(running, unread.front()) == 0; unread.pop_front())
        co_yield unread.front().get();
    }
  }

  std::vector<handle<Class>> actors_;
};

}  // namespace troupe
