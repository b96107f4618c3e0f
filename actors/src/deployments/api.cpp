#include "actors/messages/deployments.hpp"
#include "base/values/blobs.hpp"
#include "troupe/deployment.hpp"
#include "worker/service_client.hpp"

namespace troupe::detail {
namespace {

constexpr std::uint64_t copied_bytes_max = std::uint64_t{16} << 20;

buffer copy_to_store(const value& configuration) {
  if (!configuration.refs.empty() || configuration.size > copied_bytes_max) return {};
  return configuration.blob ? load_blob(configuration).bytes : configuration.bytes;
}

const object_id& id_of_deployment(const service_client& active, const object& held, const char* verb) {
  active.require_own(held);
  if (!is_deployment(held->id))
    throw input_error{std::string{verb} + " takes a deployment, and this is an actor"};
  return held->id;
}

}  // namespace

void reconfigure_deployment(const object& deployment, argument configuration) {
  const auto active = current_process();
  const object_id& id = id_of_deployment(*active, deployment, "reconfigure");
  if (configuration.awaited) {
    wait_for({&configuration.awaited, 1}, 1);
    configuration = {content_of(*configuration.awaited)};
  }
  active->require_own(configuration.constant);
  buffer copy = copy_to_store(configuration.constant);
  get_value(active->request(manager_of(id),
                            deployment_reconfigured{{}, id, std::move(configuration), std::move(copy)}));
}

}  // namespace troupe::detail

void troupe::scale(const any_handle& deployment, const scaling& changes) {
  using namespace detail;
  const auto active = current_process();
  const object_id& id = id_of_deployment(*active, inside_of(deployment), "scale");
  active->ask<deployment_options>(manager_of(id), deployment_scaled{{}, id, changes});
}
