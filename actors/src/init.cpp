// A program's runtime is put together here, in the lowest module that has all its services.

#include "actors/extension.hpp"
#include "applications/application_manager.hpp"
#include "deployments/controller.hpp"
#include "queues.hpp"
#include "supervision/creation_spec.hpp"
#include "supervision/supervisor.hpp"
#include "worker/start.hpp"

namespace troupe {

detail::extension detail::actor_extension() {
  return {[](caller& owner) -> std::unique_ptr<queue_set> { return std::make_unique<actor_queues>(owner); },
          {service_of<supervisor>(supervisor_port), service_of<controller>(controller_port),
           service_of<application_manager>(applications_port)},
          recover_detached};
}

cluster detail::init_program(program_description described, const init_options& options) {
  start_process(std::move(described), options, actor_extension());
  return {};
}

cluster init(int argc, const char* const* argv, const init_options& options) {
  return detail::init_program({{argv, argv + std::max(argc, 0)}}, options);
}

}  // namespace troupe
