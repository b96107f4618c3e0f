#pragma once

// What `troupe list` prints and the dashboard's API serves.

#include "head/head_client.hpp"
#include "observing/listing.hpp"

namespace troupe::cli {

/// None if there is no list of that name.
std::optional<listing> make_listing(detail::head_client& head, std::string_view what);

listing list_objects(detail::head_client& head);
listing list_deployments(detail::head_client& head);
listing list_applications(detail::head_client& head);
listing list_requests(detail::head_client& head);
listing list_pipelines(detail::head_client& head);
listing list_shards(detail::head_client& head);

json fields_of(const detail::job_info& job);
/// In UTC, as ISO 8601 has it.
std::string time_text(std::int64_t wall_ns);

}  // namespace troupe::cli
