#include "program_output.hpp"

#include <unistd.h>

namespace troupe::detail {

namespace {

/// Bypasses stdio, whose lock a thread of the program may hold while it waits for a task.
void write_ignoring_errors(int fd, std::span<const std::byte> bytes) {
  for (ssize_t count = 0; !bytes.empty() && (count = write(fd, bytes.data(), bytes.size())) > 0;) {
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

}  // namespace

void program_output::tell_user(const std::string& text) {
  // Drop repeats, since many actors of one class may die of one cause.
  if (text == last_told_ && steady::now() < last_told_at_ + 1s) return;
  last_told_ = text;
  last_told_at_ = steady::now();
  thread.push([line = "troupe: " + text + "\n"] { write_ignoring_errors(STDERR_FILENO, bytes_of(line)); });
}

void program_output::on(endpoint from, output_written message) {
  thread.push([this, from, written = std::move(message)] {
    write_ignoring_errors(written.stream, written.bytes.span());
    const event_loop::guard held = core_.threads.lock();
    core_.link.send(from, output_stored{written.receipt});
    core_.threads.touch();
  });
}

}  // namespace troupe::detail
