#pragma once

#include "admin/head_client.hpp"
#include "core/events/job_calls.hpp"

namespace troupe::detail::observing {

/// Reads the latest `events_max` events, or a few more. The totals are always whole.
job_calls calls_of(head_client& head, job_activity job, std::size_t events_max = SIZE_MAX);
job_calls calls_of(head_client& head, const std::string& job, std::size_t events_max = SIZE_MAX);

}  // namespace troupe::detail::observing
