#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "objects/messages.hpp"

namespace troupe::detail {

/// How to start a job's processes.
struct code_bundle {
  std::string hash{};  ///< Of the executable's contents.
  std::uint64_t size = 0;
  std::vector<std::string> arguments{};    ///< From `argv[0]`.
  std::vector<std::string> environment{};  ///< `NAME=value`, on top of the node's own.
  std::string folder{};                    ///< The working directory, on nodes that have it.
};

// From a process to its node's launcher.

/// A program has called `init`. Answered with nothing.
struct job_opened {
  object_id reply{};
  std::string name{};  ///< Empty unless the program was submitted.
  int pid = 0;
  code_bundle code{};  ///< Without the executable, which the launcher reads through `pid`.
};

struct record_made {
  std::string key{};
  buffer bytes{};
};

/// To a worker: exit now. To a program: the job has been cancelled.
struct job_over {};

// Between launchers, and from the head.

struct job_queried {
  endpoint job{};
};

struct job_described {
  endpoint job{};
  std::string name{};
  code_bundle code{};
};

struct program_wanted {
  std::string name{};
  code_bundle code{};
  endpoint source{};  ///< Has the executable.
};

struct program_cancelled {
  std::string name{};
};

struct bundle_piece_wanted {
  std::string hash{};
  std::uint64_t offset = 0;
};

struct bundle_piece {
  std::string hash{};
  std::uint64_t offset = 0;
  buffer bytes{};  ///< Empty if the sender has not got the bundle.
};

// From a launcher to the head.

/// The node has begun, or has ceased, to have processes of the job.
struct job_presence {
  std::string name{};
  bool present = false;
};

/// A program that nobody submitted has joined the cluster.
struct job_attached {
  std::string name{};
  std::vector<std::string> arguments{};
};

struct program_started {
  std::string name{};
};

struct program_ended {
  std::string name{};
  int status = 0;  ///< As a shell would give it.
  std::string reason{};
};

/// Answered with `output_stored`; until then the stream is not read further.
struct output_written {
  std::string name{};
  int stream = 1;  ///< 1 for standard output, 2 for standard error.
  buffer bytes{};
  int receipt = 0;
};

struct output_stored {
  int receipt = 0;
};

struct job_record_made {
  std::string name{};
  record_made record{};
};

}  // namespace troupe::detail
