#pragma once

#include "admin/head_client.hpp"
#include "troupe/deployment_options.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::detail::observing {

/// The one that says that there is no such application, if none has it.
node_id node_of(head_client& head, const std::string& application);
/// By its id, its name or its application's. Throws `input_error` unless just one fits.
object_id find_deployment(head_client& head, const std::string& wanted);
/// Such as `1 to 4`, or a dash if it does not scale itself.
std::string bounds_text(const deployment_options& options);

/// The graph of each route, with live figures. Nothing if no application has that name.
std::optional<std::vector<job_record>> records_of_application(head_client& head, const std::string& name);

}  // namespace troupe::detail::observing
