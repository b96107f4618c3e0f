#pragma once

#include <filesystem>

#include "core/events/job_calls.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::detail {

// These read a job from the database of a head that is not running. A job that was running then has ended.

job_calls calls_in_history(const std::filesystem::path& database, const std::string& job,
                           std::size_t events_max);
std::vector<job_record> records_in_history(const std::filesystem::path& database, const std::string& job);

}  // namespace troupe::detail
