#pragma once

#include "admin/head_client.hpp"

namespace troupe::detail::observing {

/// In Prometheus's text format.
std::string cluster_metrics(head_client& head);

}  // namespace troupe::detail::observing
