#pragma once

#include "install.hpp"
#include "process/session.hpp"

namespace troupe::detail {

inline endpoint application_keeper_of(session& active) {
  return service_at(members(active).front().id, port::applications);
}

}  // namespace troupe::detail
