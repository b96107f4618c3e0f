#pragma once

#include "core/events/job_calls.hpp"

namespace troupe::detail {

/// The calls of this process's job up to now. Throws `input_error` if the job is not recorded.
job_calls calls_of_own_job();
/// The same, for a job that is about to end, and so interrupts the calls that have not.
job_calls calls_of_ending_job();

}  // namespace troupe::detail
