#pragma once

#include "commands.hpp"

#include "troupe/deployment_options.hpp"

namespace troupe::cli {

int scale(const target& cluster, const std::string& deployment, const scaling& changes);
int rollback(const target& cluster, const std::string& application);
int undeploy(const target& cluster, const std::string& application);

}  // namespace troupe::cli
