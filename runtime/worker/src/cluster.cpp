#include "troupe/cluster.hpp"

#include <fmt/format.h>

#include "services/scheduling/cluster_view.hpp"
#include "session.hpp"

#include "protocol/messages/store.hpp"
#include "troupe/detail/own_arguments.hpp"

namespace troupe {
namespace {

/// Planning a group recurses once for each bundle.
constexpr std::size_t bundles_max = 1000;

}  // namespace

std::vector<node_info> nodes() {
  using namespace detail;
  const auto active = current_session();
  std::vector<node_info> living;
  for (const member& each : members(*active)) living.push_back(describe(each));
  return living;
}

store_usage store_of(const std::string& node) {
  using namespace detail;
  const auto active = current_session();
  for (const member& each : members(*active)) {
    if (to_string(each.id) == node)
      return active->ask<store_usage>(service_at(each.id, port::store), usage_wanted{});
  }
  throw input_error{fmt::format("the cluster has no living node '{}'", node)};
}

ref<placement_group> reserve(const std::vector<bundle_size>& bundles, const group_options& options) {
  using namespace detail;
  if (bundles.empty() || bundles.size() > bundles_max) {
    throw input_error{
        fmt::format("a placement group takes 1 to {} bundles, not {}", bundles_max, bundles.size())};
  }
  const auto active = current_session();
  group_wanted wanted{.job = active->job(), .options = options};
  for (const bundle_size& each : bundles) wanted.bundles.push_back(make_demand(each));
  return ref<placement_group>{active->request(service_at(wanted.job.program.node, port::placer), wanted)};
}

bool is_cancelled() {
  return detail::this_call && detail::this_call->cancelled;
}

void detail::release_own_arguments() {
  if (this_call) this_call->arguments.clear();
}

std::string this_node() {
  return to_string(detail::current_session()->self().node);
}

}  // namespace troupe
