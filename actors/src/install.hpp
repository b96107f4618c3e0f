#pragma once

namespace troupe::detail {

bool install_actors();

/// Linking any file that includes this one plugs actors and deployments into the runtime, before `main`.
inline const bool are_actors_installed = install_actors();

}  // namespace troupe::detail
