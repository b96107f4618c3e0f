#pragma once

#include <optional>

#include "commands.hpp"
#include "head/head_client.hpp"
#include "troupe/deployment_options.hpp"

namespace troupe::cli {

int scale(const target& cluster, const std::string& deployment, const scaling& changes);
int rollback(const target& cluster, const std::string& application);
int undeploy(const target& cluster, const std::string& application);

/// The graph of each route, with live figures. Nothing if no application has that name.
std::optional<std::vector<detail::job_record>> records_of_application(detail::head_client& head,
                                                                      const std::string& name);

}  // namespace troupe::cli
