#pragma once

#include "actors/messages/applications.hpp"

namespace troupe::detail {

/// Serves HTTP on this thread until the manager closes it. Throws `input_error` if it cannot listen.
void run_ingress(const ingress_orders& orders);

}  // namespace troupe::detail
