#pragma once

#include "head/head_client.hpp"

namespace troupe::cli {

/// In Prometheus's text format.
std::string cluster_metrics(detail::head_client& head);

}  // namespace troupe::cli
