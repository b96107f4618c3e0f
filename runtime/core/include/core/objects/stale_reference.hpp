#pragma once

#include "troupe/errors.hpp"

namespace troupe::detail {

[[noreturn]] inline void throw_stale_reference() {
  throw input_error{
      "this ref or handle belongs to a cluster that has been destroyed: make it again after init"};
}

}  // namespace troupe::detail
