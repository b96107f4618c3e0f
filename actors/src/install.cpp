#include "install.hpp"

#include "applications/application_keeper.hpp"
#include "calls/extension.hpp"
#include "deployments/controller.hpp"
#include "lanes.hpp"
#include "supervision/supervisor.hpp"
#include "wills/blueprint.hpp"

namespace troupe::detail {

bool install_actors() {
  installed_actors = {
      [](caller& owner) -> std::unique_ptr<lane_set> { return std::make_unique<actor_lanes>(owner); },
      [](port which, outbox& out) -> std::unique_ptr<service> {
        if (which == port::supervisor) return std::make_unique<supervisor>(out);
        if (which == port::controller) return std::make_unique<controller>(out);
        return std::make_unique<application_keeper>(out);
      },
      carry_out_will};
  return true;
}

}  // namespace troupe::detail
