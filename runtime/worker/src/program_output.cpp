#include "program_output.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

namespace troupe::detail {

namespace {

/// Bypasses stdio, whose lock a thread of the program may hold while it waits for a task.
void write_ignoring_errors(int fd, std::span<const std::byte> bytes) {
  for (ssize_t count = 0; !bytes.empty() && (count = ::write(fd, bytes.data(), bytes.size())) > 0;) {
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

}  // namespace

void program_output::write(int stream, std::string_view text) {
  if (std::exchange(has_drawn_bars_, false)) write_ignoring_errors(STDERR_FILENO, bytes_of("\x1b[J"));
  write_ignoring_errors(stream, bytes_of(text));
  winsize terminal{};
  if (bars_.empty() || ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) != 0) return;
  // Lines do not wrap meanwhile, so that the cursor can be put back above them.
  std::string drawn = "\x1b[?7l";
  std::string back;
  const int rows = terminal.ws_row == 0 ? 24 : terminal.ws_row;  // Some terminals state no size.
  for (int rows_left = (rows + 1) / 2; const auto& [writer, bar] : bars_) {
    if (rows_left-- == 0) break;
    drawn += writer.first + bar.substr(0, bar.find("\x1b[A")) + '\n';
    back += "\x1b[A";
  }
  write_ignoring_errors(STDERR_FILENO, bytes_of(drawn + back + "\x1b[?7h"));
  has_drawn_bars_ = true;
}

void program_output::tell_user(const std::string& text) {
  // Drop repeats, since many actors of one class may die of one cause.
  if (text == last_told_ && steady::now() < last_told_at_ + 1s) return;
  last_told_ = text;
  last_told_at_ = steady::now();
  thread.push([this, line = "troupe: " + text + "\n"] { write(STDERR_FILENO, line); });
}

void program_output::on(endpoint from, output_written message) {
  thread.push([this, from, written = std::move(message)] {
    bars_.erase({written.writer, written.stream});
    if (!written.progress.empty()) bars_[{written.writer, written.stream}] = written.progress;
    write(written.stream, written.bytes.text());
    const event_loop::guard held = core_.threads.lock();
    core_.link.send(from, output_stored{written.receipt});
    core_.threads.touch();
  });
}

}  // namespace troupe::detail
