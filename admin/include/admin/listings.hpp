#pragma once

// What `troupe list` prints and the dashboard's API serves.

#include "admin/head_client.hpp"
#include "admin/listing.hpp"

namespace troupe::detail::observing {

/// None if there is no list of that name.
std::optional<listing> make_listing(head_client& head, std::string_view what);

listing list_objects(head_client& head);
listing list_deployments(head_client& head);
listing list_applications(head_client& head);
listing list_requests(head_client& head);
listing list_pipelines(head_client& head);
listing list_shards(head_client& head);

json fields_of(const job_info& job);
/// In UTC, as ISO 8601 has it.
std::string time_text(std::int64_t wall_ns);

}  // namespace troupe::detail::observing
