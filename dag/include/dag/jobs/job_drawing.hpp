#pragma once

// A job's calls, as a graph and as a profile.

#include "troupe/detail/dag/render.hpp"

namespace troupe::detail {
class job_calls;
}

namespace troupe::detail::dag {

/// Throws `input_error` like `render`.
std::string draw_job(const job_calls& calls, format as, drawing_options options = {},
                     const job_calls* against = nullptr);

inline std::string draw_as(const job_calls& calls, format as, const drawing_options& options) {
  return draw_job(calls, as, options);
}

/// Where the time went, in at most a screen of text.
std::string profile_text(const job_calls& calls, const job_calls* against = nullptr);
std::string profile_json(const job_calls& calls, const job_calls* against = nullptr);

}  // namespace troupe::detail::dag
