#pragma once

#include "applications/messages.hpp"

namespace troupe::detail {

/// Of the bodies of all the requests that one ingress has at a time.
inline constexpr std::int64_t buffered_bytes_max = std::int64_t{1} << 30;

/// Serves HTTP on this thread until the keeper closes it. Throws `input_error` if it cannot listen.
void run_ingress(const ingress_orders& orders);

}  // namespace troupe::detail
