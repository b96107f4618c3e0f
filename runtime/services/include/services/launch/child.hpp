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
  /// If false, the kernel kills the child when the thread that started it ends.
  bool outlives_parent = false;
};

struct exit_status {
  int code = 0;        ///< As a shell would give it.
  std::string reason;  ///< Completes a sentence: "exited with status 3".
};

/// A process that leads its own group, so a terminal's Ctrl-C misses it and its descendants end with it.
class child {
public:
  /// Throws if the executable cannot be run.
  explicit child(const child_config& config);
  /// Takes charge of a child of this process that leads its own group.
  explicit child(pid_t started);
  child(child&&) = delete;
  /// Kills and reaps the process, unless `outlives_parent` was set.
  ~child();

  pid_t pid() const { return pid_; }
  /// Becomes readable when the process has ended.
  const descriptor& ended() const { return ended_; }

  void signal(int number) const;
  /// Returns nothing while the process runs.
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
/// Returns a line without its newline. The line is cut short if the pipe closes or is silent for too long.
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
