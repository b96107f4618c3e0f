#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launch/messages.hpp"
#include "scheduling/messages.hpp"

namespace troupe::detail {

// To the membership.

/// Answered with the members that the newcomer must dial.
struct join_wanted {
  object_id reply{};
  member self{};
};

/// Answered with whether the node is alive.
struct member_queried {
  object_id reply{};
  node_id node{};
};

/// The newcomer has its links. Answered with nothing, after the members have been told.
struct join_finished {
  object_id reply{};
};

struct member_status {
  member node{};
  bool alive = false;
};

/// Answered with a `std::vector<member_status>`.
struct status_wanted {
  object_id reply{};
};

// To the job keeper. A `job` is a job's name, a unique prefix of one, or `last`.

struct job_info {
  std::string name{};
  std::vector<std::string> arguments{};
  std::string
      state{};  ///< `running`, `succeeded`, `failed` or `cancelled`; `ended` if nobody saw its status.
  std::optional<int> status{};
  std::string reason{};
  std::int64_t started_ns = 0;
  std::optional<std::int64_t> ended_ns{};
};

/// The sender serves the executable. Answered with the job's name once the program has been started, or has
/// failed to.
struct job_submitted {
  object_id reply{};
  code_bundle code{};
  bool detached = false;  ///< Otherwise it is cancelled if the sender goes.
};

/// Answered with a `std::vector<job_info>`, oldest first.
struct jobs_wanted {
  object_id reply{};
};

/// Answered with the `job_info` that it had.
struct cancel_wanted {
  object_id reply{};
  std::string job{};
};

struct output_piece {
  int stream = 1;
  buffer bytes{};
};

struct output_page {
  job_info job{};
  std::vector<output_piece> pieces{};
  std::int64_t position = 0;  ///< For the next request.
};

/// Answered with an `output_page`, which is empty only at the end of the output.
struct output_wanted {
  object_id reply{};
  std::string job{};
  std::int64_t position = 0;
  bool follow = false;  ///< The end is the job's, not just the present one.
};

/// Answered with a `std::vector<job_record>`.
struct records_wanted {
  object_id reply{};
  std::string job{};
};

}  // namespace troupe::detail
