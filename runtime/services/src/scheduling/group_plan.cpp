#include "scheduling/group_plan.hpp"

#include <algorithm>
#include <numeric>

namespace troupe::detail {
namespace {

/// Packing is NP-hard. Groups of real use need next to no backtracking, so the search gives up early.
constexpr int setbacks_max = 10'000;

class planner {
public:
  planner(std::span<const resource_set> bundles, placement strategy, std::vector<resource_set> rooms,
          std::vector<int> loads)
      : bundles_{bundles},
        strategy_{strategy},
        rooms_{std::move(rooms)},
        loads_{std::move(loads)},
        order_(bundles.size()),
        plan_(bundles.size()) {
    // Bundles that fit the fewest nodes are placed first, and among them the largest.
    std::vector<std::pair<std::ptrdiff_t, double>> ease;
    for (const resource_set& bundle : bundles) {
      ease.emplace_back(
          std::ranges::count_if(rooms_, [&](const resource_set& room) { return room.covers(bundle); }),
          -bundle.cpus());
    }
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](std::size_t bundle) { return ease[bundle]; });
  }

  std::optional<std::vector<std::size_t>> plan() {
    return place_from(0) ? std::optional{plan_} : std::nullopt;
  }

private:
  bool place_from(std::size_t step) {
    if (step == order_.size()) return true;
    const resource_set& bundle = bundles_[order_[step]];
    for (const std::size_t room : candidates(bundle)) {
      plan_[order_[step]] = room;
      rooms_[room] -= bundle;
      ++loads_[room];
      if (place_from(step + 1)) return true;
      rooms_[room] += bundle;
      --loads_[room];
      if (++setbacks_ > setbacks_max) break;
    }
    return false;
  }

  std::vector<std::size_t> candidates(const resource_set& bundle) const {
    std::vector<std::size_t> fitting;
    for (std::size_t room = 0; room < rooms_.size(); ++room) {
      if (rooms_[room].covers(bundle) && (strategy_ != placement::strict_spread || loads_[room] == 0))
        fitting.push_back(room);
    }
    std::ranges::stable_sort(fitting, {}, [&](std::size_t room) {
      return strategy_ == placement::pack ? -loads_[room] : loads_[room];
    });
    return fitting;
  }

  std::span<const resource_set> bundles_;
  placement strategy_;
  std::vector<resource_set> rooms_;
  std::vector<int> loads_;  ///< How many bundles each room has.
  std::vector<std::size_t> order_;
  std::vector<std::size_t> plan_;
  int setbacks_ = 0;
};

}  // namespace

std::optional<std::vector<std::size_t>> plan_group(std::span<const resource_set> bundles, placement strategy,
                                                   std::vector<resource_set> rooms, std::vector<int> loads) {
  loads.resize(rooms.size());
  resource_set sum;
  for (const resource_set& bundle : bundles) sum += bundle;
  if (strategy == placement::pack || strategy == placement::strict_pack) {
    std::optional<std::size_t> one;
    for (std::size_t room = 0; room < rooms.size(); ++room) {
      if (rooms[room].covers(sum) && (!one || loads[room] > loads[*one])) one = room;
    }
    if (one) return std::vector<std::size_t>(bundles.size(), *one);
    if (strategy == placement::strict_pack) return std::nullopt;
  }
  resource_set all_rooms;
  for (const resource_set& room : rooms) all_rooms += room;
  if (!all_rooms.covers(sum) || (strategy == placement::strict_spread && bundles.size() > rooms.size()))
    return std::nullopt;
  return planner{bundles, strategy, std::move(rooms), std::move(loads)}.plan();
}

}  // namespace troupe::detail
