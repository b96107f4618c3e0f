#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <ranges>
#include <utility>
#include <vector>

#include "troupe/actor_group.hpp"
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

  /// Calls `Method` on every actor, and returns a ref for each. If its first parameter is an `actor_group`,
  /// the calls form a group, and `arguments` are for the other parameters.
  template <auto Method, class... Arguments>
  std::vector<ref<detail::result_of<Method>>> call_all(const Arguments&... arguments) const {
    return call_all([&](const handle<Class>& each, [[maybe_unused]] const actor_group& group) {
      if constexpr (takes_group<detail::parameters_of<Method>>) {
        return each.template method<Method>().remote(group, arguments...);
      } else {
        return each.template method<Method>().remote(arguments...);
      }
    });
  }

  /// For calls with options, or with different arguments. `start(actor, group)` passes `group` to one call of
  /// the actor, and returns its ref.
  template <std::invocable<const handle<Class>&, const actor_group&> Start>
  auto call_all(Start start) const {
    using result = std::invoke_result_t<Start&, const handle<Class>&, const actor_group&>;
    static_assert(detail::is_instance<result, ref>, "each call of call_all must give one ref, not a stream");
    std::vector<detail::object> members(actors_.size());
    std::ranges::transform(actors_, members.begin(),
                           [](const auto& each) { return detail::inside_of(each); });
    const std::vector results = detail::call_group(members, [&](const detail::group_ticket& ticket) {
      return detail::object{detail::inside_of(start(actors_[ticket.rank], actor_group{ticket}))};
    });
    return std::vector<result>(results.begin(), results.end());
  }

private:
  template <class Parameters>
  static constexpr bool takes_group = [] {
    if constexpr (Parameters::size > 0) return std::same_as<typename Parameters::template at<0>, actor_group>;
    return false;
  }();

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
