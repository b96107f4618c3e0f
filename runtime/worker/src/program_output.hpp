#pragma once

#include "callbacks.hpp"
#include "protocol/messages/launch.hpp"
#include "session_core.hpp"

namespace troupe::detail {

/// Writes notices, and the output of an attached program's workers, to the program's terminal.
class program_output {
public:
  explicit program_output(session_core& core) : core_{core} {}

  void tell_user(const std::string& text);
  void on(endpoint from, output_written message);

  /// Writes happen here, outside the lock, since they can block on a pipe that this same process drains.
  callback_thread thread;

private:
  void write(int stream, std::string_view text);

  session_core& core_;
  std::string last_told_;
  deadline last_told_at_{};
  /// The progress bars below the cursor, by writer and stream. Only `thread` touches them.
  std::map<std::pair<std::string, int>, std::string> bars_;
  bool has_drawn_bars_ = false;
};

}  // namespace troupe::detail
