#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "troupe/number.hpp"
#include "troupe/ref.hpp"

namespace troupe {

/// Amounts of the resources that nodes declare with `troupe start --resource`.
using resource_amounts = std::map<std::string, number<double>>;

/// What one part of a placement group reserves, all on one node.
struct bundle_size {
  number<double> cpus = 0;
  number<double> gpus = 0;
  number<std::int64_t> memory_bytes = 0;
  resource_amounts resources{};
};

enum class placement : std::uint8_t {
  pack,           ///< On few nodes.
  spread,         ///< On many nodes.
  strict_pack,    ///< All on one node.
  strict_spread,  ///< Each on a node of its own.
};

struct group_options {
  placement strategy = placement::pack;
  /// Waits for nodes to join, instead of failing, if the present ones could never hold the group.
  bool wait_for_nodes = false;
};

/// One reserved part of a placement group, for the `bundle` option of tasks and actors.
struct bundle_ref {
  std::string node{};  ///< The id of the node on which it was first reserved.
  std::string name{};
  detail::object group{};
};

/// The bundles in the order asked for. All stay reserved while a variable, call or actor holds any of them.
using placement_group = std::vector<bundle_ref>;

/// Reserves all the bundles or none. The ref is pending until there is room for all at once; cancel it to
/// give up. It fails with `unschedulable_error` if there never could be.
[[nodiscard]] ref<placement_group> reserve(const std::vector<bundle_size>& bundles,
                                           const group_options& options = {});

namespace detail {

/// Throws `input_error` for an amount that is negative or not finite.
demand make_demand(const bundle_size& size);
/// Throws `input_error` for choices that contradict each other.
void place(demand& needs, const std::string& node, const std::string& prefer_node, const bundle_ref& bundle);

template <class Options>
demand demand_of(const Options& options) {
  demand needs = make_demand({options.cpus, options.gpus, options.memory_bytes, options.resources});
  place(needs, options.node, options.prefer_node, options.bundle);
  needs.waits_for_nodes = options.wait_for_nodes;
  return needs;
}

}  // namespace detail
}  // namespace troupe
