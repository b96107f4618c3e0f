#include "protocol/transport/channel.hpp"

#include <sys/socket.h>

#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t memory_bytes = 2 * sizeof(ring);
constexpr std::size_t idle_buffer_bytes_max = std::size_t{1} << 20;

ring& ring_in(const mapping& memory, bool second) {
  if (memory.bytes().size() != memory_bytes) throw error{"a channel's memory has the wrong size"};
  return reinterpret_cast<ring*>(memory.bytes().data())[second ? 1 : 0];
}

void discard_front(frame_bytes& bytes, std::size_t count) {
  bytes.erase(bytes.begin(), bytes.begin() + static_cast<std::ptrdiff_t>(count));
  if (bytes.empty() && bytes.capacity() > idle_buffer_bytes_max) bytes.shrink_to_fit();
}

}  // namespace

std::unique_ptr<channel> channel::connect(endpoint listener, endpoint self) {
  descriptor socket = connect_locally(socket_name(listener));
  if (!socket) return nullptr;
  const descriptor memory = shared_memory("troupe-channel", memory_bytes);
  if (!send_greeting(socket, {protocol_version, self}, memory)) return nullptr;
  return std::make_unique<channel>(std::move(socket), memory, side::connecting);
}

channel::channel(descriptor socket, const descriptor& memory, side role)
    : socket_{std::move(socket)},
      memory_{memory, mapping::access::write},
      writer_{ring_in(memory_, role == side::accepting)},
      reader_{ring_in(memory_, role == side::connecting)} {}

void channel::break_off() {
  is_broken_off_ = true;
  discard_front(outgoing_, outgoing_.size());
  sent_ = 0;
  shutdown(socket_.get(), SHUT_RDWR);
}

void channel::send(const frame& out) {
  if (is_broken_off_) return;
  const bool is_quiet = out.is_quiet && !has_backlog();
  append_frame(outgoing_, out);
  flush(is_quiet);
}

bool channel::flush(bool is_quiet) {
  const std::size_t count = writer_.write(std::span{outgoing_}.subspan(sent_));
  const bool may_sleep_on = is_quiet && sent_ + count == outgoing_.size();
  if ((count > 0 || is_quiet) && !may_sleep_on && writer_.must_wake_reader()) wake_other_side();
  if (count == 0) return false;
  // Discarding only once half has been sent keeps the cost of moving the rest linear.
  if (sent_ += count; sent_ > outgoing_.size() / 2) discard_front(outgoing_, std::exchange(sent_, 0));
  return true;
}

bool channel::poll(frame_handler deliver) {
  const bool flushed = has_backlog() && flush();
  if (is_paused || !reader_.read(incoming_)) return flushed;
  if (reader_.must_wake_writer()) wake_other_side();

  std::span<const char> rest{incoming_};
  for (frame in; take_frame(rest, in);) deliver(in);
  discard_front(incoming_, incoming_.size() - rest.size());
  return true;
}

bool channel::fall_asleep() {
  return (is_paused || reader_.fall_asleep()) && (!has_backlog() || writer_.fall_asleep());
}

void channel::wake_up() {
  reader_.wake_up();
  writer_.wake_up();
}

bool channel::clear_wakeups() {
  const ssize_t count = receive_wakeups(socket_, passed_);
  return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

descriptor_pair channel::take_passed() {
  while (passed_.empty() && receive_wakeups(socket_, passed_) > 0) {
  }
  if (passed_.empty()) return {};
  descriptor_pair oldest = std::move(passed_.front());
  passed_.pop_front();
  return oldest;
}

void channel::wake_other_side() {
  // Errors are harmless: a full socket has wake-ups pending, and a closed one will show as a hang-up.
  ::send(socket_.get(), "", 1, MSG_NOSIGNAL);
}

}  // namespace troupe::detail
