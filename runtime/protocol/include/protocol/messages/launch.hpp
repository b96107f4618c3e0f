#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "protocol/messages/objects.hpp"

namespace troupe::detail {

/// A file that nodes fetch by the hash of its contents.
struct shipped_file {
  std::string hash{};  ///< Empty for none.
  std::uint64_t size = 0;
};

/// A shared library that is not one of the system's.
struct library {
  std::string name{};
  shipped_file file{};
};

/// How to start a job's processes.
struct code_bundle {
  shipped_file executable{};
  std::vector<std::string> arguments{};    ///< From `argv[0]`.
  std::vector<std::string> environment{};  ///< `NAME=value`, on top of the node's own.
  /// The working directory, on nodes that have it. The others make a job folder named `job_folder`, and
  /// unpack `files` into it.
  std::string folder{};
  std::string job_folder{};
  shipped_file files{};
  double max_cpus = 0;
  bool attached = false;  ///< Its program runs in a user's terminal, and shows the workers' output there.
  /// If set, this is run instead, and no executable is shipped. It begins with a path that every node has,
  /// or with `python3` for each node's default.
  std::vector<std::string> command{};
  std::vector<library> libraries{};
  std::string owner{};
  std::int64_t recovery = 0;  ///< If set, `init` runs that recovery spec and never returns.
};

/// Pins the field names that the head stores.
template <>
inline constexpr std::string_view field_names<code_bundle> =
    "executable,arguments,environment,folder,job_folder,files,max_cpus,attached,command,libraries,owner,"
    "will,";

// From a process to its node's launcher.

/// A program has called `init`. Answered with nothing.
struct job_opened {
  object_id reply{};
  std::string name{};  ///< Empty unless the program was submitted.
  int pid = 0;         ///< 0 behind a bridge, from which the launcher fetches the files that `code` names.
  code_bundle code{};  ///< Otherwise without the executable, which the launcher reads through `pid`.
  std::vector<std::string> library_paths{};
  bool is_command = false;
};

/// Makes a job with the code of `job` and no program, for something that must outlive `job`. Answered with
/// the new `job_terms`.
struct job_forked {
  object_id reply{};
  endpoint job{};
  std::string title{};
  object_id reference{};  ///< An object that the launcher manages. The job ends with it.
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
  endpoint source{};       ///< The endpoint that serves the executable.
  bool is_fenced = false;  ///< The head restarts it if the node dies, so it runs only under a fencing lease.
};

struct program_cancelled {
  std::string name{};
};

/// Answered with a `std::map<endpoint, std::string>`: the names of the jobs that are on the node.
struct job_names_wanted {
  object_id reply{};
};

struct job_file {
  std::string path{};
  bool executable = false;
};

/// Answered with a `std::vector<job_file>`: those that the job wrote in its folder on this node.
struct files_wanted {
  object_id reply{};
  std::string job{};
};

/// Answered with a `buffer`, which is empty at the end of the file.
struct file_piece_wanted {
  object_id reply{};
  std::string job{};
  std::string path{};
  std::uint64_t offset = 0;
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

/// Wraps one of the messages below. Answered with nothing. Reports are numbered, since a new head may be sent
/// a report that the previous head had already stored.
struct job_reported {
  object_id reply{};
  std::int64_t number = 0;
  message_kind kind{};
  buffer body{};
};

/// The node has begun, or has ceased, to have processes of the job.
struct job_presence {
  std::string name{};
  bool present = false;
};

/// A program that nobody submitted has joined the cluster.
struct job_attached {
  std::string name{};
  std::vector<std::string> arguments{};
  std::string parent{};  ///< The job that forked this one. Other internal jobs name themselves.
  std::string owner{};
};

struct program_started {
  std::string name{};
};

struct program_ended {
  std::string name{};
  int status = 0;  ///< As a shell would give it.
  std::string reason{};
  std::optional<std::int64_t> at_ns{};  ///< The head may hear of it much later.
  bool with_node = false;               ///< It did not fail by itself: its node died or was stopped.
};

/// Ends in `output_stored`; until then the stream is not read further.
struct output_written {
  std::string name{};
  int stream = 1;  ///< 1 for standard output, 2 for standard error.
  buffer bytes{};
  int receipt = 0;
  std::string writer{};    ///< The tag of a worker's lines.
  std::string progress{};  ///< Its unfinished line, if that replaces an earlier one as a progress bar does.
};

struct output_stored {
  int receipt = 0;
};

struct job_record_made {
  std::string name{};
  record_made record{};
};

}  // namespace troupe::detail
