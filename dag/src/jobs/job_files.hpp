#pragma once

namespace troupe::detail::dag {

/// If `TROUPE_DUMP` names a folder, the job's graph and profile are written there when the job ends. Throws
/// `input_error` if the folder cannot be made.
void dump_job_at_end();

}  // namespace troupe::detail::dag
