#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/messages/launch.hpp"
#include "protocol/messages/membership.hpp"

namespace troupe::detail {

// To the job manager. A `job` is a job's name, a unique prefix of one, or `last`.

struct job_info {
  std::string name{};
  std::vector<std::string> arguments{};
  std::string state{};  ///< `running`, `succeeded`, `failed`, `cancelled`, or `ended` (status unknown).
  std::optional<int> status{};
  std::string reason{};
  std::int64_t started_ns = 0;
  std::optional<std::int64_t> ended_ns{};
  std::string owner{};
  node_id node{};  ///< Where the job's program runs.
  bool is_forked = false;
  int restarts = 0;
  int max_restarts = 0;
};

/// The sender serves the executable. Answered with nothing once the program has been started, or has failed
/// to. The job does not depend on the sender after that.
struct job_submitted {
  object_id reply{};
  code_bundle code{};
  std::string name = random_name();  ///< The sender chooses it, so that it can cancel before the answer.
  std::string near{};   ///< The machine to run it on if that has a node, such as the one with its files.
  std::string title{};  ///< Set for a job that the head starts itself.
  int max_restarts = 0;
};

/// Answered with a `std::vector<job_info>`, oldest first.
struct jobs_wanted {
  object_id reply{};
};

/// Answered with the `job_info` from before the cancellation.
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
  bool is_tail = false;       ///< Earlier output has been skipped.
};

/// Answered with an `output_page`, which is empty only at the end of the output.
struct output_wanted {
  object_id reply{};
  std::string job{};
  std::int64_t position = 0;
  bool follow = false;          ///< Wait for more output until the job ends.
  std::int64_t tail_bytes = 0;  ///< If set, only about this many final bytes are sent.
};

/// Answered with a `std::vector<job_record>`.
struct records_wanted {
  object_id reply{};
  std::string job{};
  std::string prefix{};  ///< Only keys with this prefix.
};

/// Answered with a `job_info`.
struct job_wanted {
  object_id reply{};
  std::string job{};
};

// To the drainer, and from it.

struct drain_report {
  std::int64_t asked_ns = 0;  ///< Identifies the drain, as in `drain_terms`.
  bool has_ended = false;
  std::vector<std::string> remaining{};  ///< What the drain waits for, or has given up on.
  node_id drain_target{};                ///< Set once the node has been stopped.
  std::string problem{};                 ///< Why it ended without success.
};

/// Answered with the `drain_report` of the node's latest drain.
struct drain_queried {
  object_id reply{};
  node_id node{};
};

/// To an extension's service. Answered with a `std::vector<std::string>` of what would die with the node.
struct unmovable_wanted {
  object_id reply{};
};

/// `body` is a request whose own `reply` is the relay's endpoint with `ticket` as its serial.
struct request_relayed {
  object_id reply{};
  std::uint64_t ticket = 0;
  endpoint to{};
  message_kind kind{};
  buffer body{};
  std::optional<std::chrono::milliseconds> wait_limit{};  ///< The target process may be frozen.
};

}  // namespace troupe::detail
