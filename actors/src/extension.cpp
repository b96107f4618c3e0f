#include "actors/extension.hpp"
#include "applications/application_manager.hpp"
#include "deployments/controller.hpp"
#include "queues.hpp"
#include "supervision/creation_spec.hpp"
#include "supervision/supervisor.hpp"

namespace troupe {

detail::extension detail::actor_extension() {
  return {[](caller& owner) -> std::unique_ptr<queue_set> { return std::make_unique<actor_queues>(owner); },
          {service_of<supervisor>(supervisor_port), service_of<controller>(controller_port),
           service_of<application_manager>(applications_port)},
          recover_detached};
}

}  // namespace troupe
