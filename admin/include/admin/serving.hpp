#pragma once

#include "admin/head_client.hpp"
#include "troupe/deployment_options.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::detail::observing {

/// The node that manages the application. If none does, a node that will answer that there is none.
node_id node_of(head_client& head, const std::string& application);
/// Matches a deployment's id, name or application. Throws `input_error` unless exactly one matches.
object_id find_deployment(head_client& head, const std::string& wanted);
/// Such as `1 to 4`, or a dash without autoscaling.
std::string bounds_text(const deployment_options& options);

/// The graph of each route, with live figures. Nothing if no application has that name.
std::optional<std::vector<job_record>> records_of_application(head_client& head, const std::string& name);

/// For an application's name, the job of the version that it serves. Any other text is returned as it is.
std::string job_meant_by(head_client& head, const std::string& name);

}  // namespace troupe::detail::observing
