#include "jobs/serving.hpp"

#include <fmt/format.h>

#include "actors/deployments/options.hpp"
#include "actors/messages/applications.hpp"
#include "admin/connect.hpp"
#include "admin/serving.hpp"

namespace troupe::cli {

using namespace detail;

int scale(const target& cluster, const std::string& deployment, const scaling& changes) {
  head_client head = connect(cluster);
  const object_id id = find_deployment(head, deployment);
  const auto now =
      head.ask<deployment_options>(id.creator.node, controller_port, deployment_scaled{{}, id, changes});
  fmt::print("{}: replicas {}, max_ongoing {}, max_queued {}\n", deployment,
             autoscales(now) ? bounds_text(now) : std::to_string(now.replicas), now.max_ongoing.value(),
             now.max_queued.value());
  return 0;
}

int rollback(const target& cluster, const std::string& application) {
  head_client head = connect(cluster);
  const auto served = head.ask<served_version>(node_of(head, application), applications_port,
                                               rollback_wanted{{}, application});
  fmt::print("{} serves version {}\n", application, served.number);
  return 0;
}

int undeploy(const target& cluster, const std::string& application) {
  head_client head = connect(cluster);
  // Revoke recovery first, so that the application is not recovered even if its node is dying or dead.
  const bool had_recovery =
      head.ask<bool>(port::registry, recovery_revoked{.name = registered_name(application)});
  try {
    head.ask<std::monostate>(node_of(head, application), applications_port,
                             end_awaited{{}, application, true});
  } catch (const input_error&) {
    if (!had_recovery) throw;
  }
  fmt::print("Undeployed {}\n", application);
  return 0;
}

}  // namespace troupe::cli
