#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/system.hpp"

namespace troupe::detail {

struct child_config {
  std::string executable;
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  std::string folder{};  ///< Ignored if it cannot be entered.
  int input = -1;        ///< Becomes standard input, if set.
  int output = -1;       ///< Becomes standard output, if set.
  int errors = -1;
  int crash_trace = -1;  ///< Becomes `crash_trace_fd`.
  /// Otherwise the kernel kills it when the thread that started it ends.
  bool outlives_parent = false;
};

struct exit_status {
  int code = 0;        ///< As a shell would give it.
  std::string reason;  ///< Reads on from a subject: "exited with status 3".
};

/// A process that leads a group of its own, so a terminal's Ctrl-C does not reach it, and whatever it has
/// started ends with it.
class child {
public:
  /// Throws if the executable cannot be run.
  explicit child(const child_config& config);
  child(const child&) = delete;
  child& operator=(const child&) = delete;
  /// Kills and reaps it, unless it was to outlive us.
  ~child();

  pid_t pid() const { return pid_; }
  /// Readable once it has ended.
  const descriptor& ended() const { return ended_; }

  void signal(int number) const;
  /// None while it runs.
  std::optional<exit_status> reap();

private:
  pid_t pid_ = 0;
  descriptor ended_;
  bool owned_ = true;
};

struct pipe_ends {
  descriptor reading;  ///< Does not block.
  descriptor writing;
};

pipe_ends make_pipe();
/// Without its end. It is cut short if the pipe is closed, or silent for that long.
std::string read_line(const descriptor& pipe, std::chrono::milliseconds wait_limit);

struct command_result {
  exit_status status;
  std::string output;
  std::string errors;
};

/// Runs a program from the PATH to its end, or kills it at the `limit`. It may print up to a megabyte.
command_result run_command(const std::vector<std::string>& arguments, std::chrono::seconds limit,
                           const descriptor& input = {});

}  // namespace troupe::detail
