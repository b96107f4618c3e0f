#include "protocol/transport/channel_multiplexer.hpp"

#include <algorithm>

namespace troupe::detail {

void channel_multiplexer::listen_as(endpoint self) {
  listener_ = listen_locally(socket_name(self));
  reactor_.arm(listener_.get());
}

channel& channel_multiplexer::add(endpoint peer, std::unique_ptr<channel> link) {
  channel& added = *link;
  reactor_.arm(added.socket().get());
  by_peer_.try_emplace(peer, &added);
  channels_.push_back({peer, std::move(link)});
  return added;
}

channel* channel_multiplexer::find(endpoint peer) {
  const auto found = by_peer_.find(peer);
  return found == by_peer_.end() ? nullptr : found->second;
}

bool channel_multiplexer::poll(channel& link) {
  return link.poll([this](const frame& in) { handler_.on_frame(in); });
}

// Handlers may add channels, so these loops go by index.

bool channel_multiplexer::poll() {
  bool moved = false;
  for (std::size_t i = 0; i < channels_.size(); ++i) moved |= poll(*channels_[i].link);
  return moved;
}

void channel_multiplexer::drain(endpoint peer) {
  for (std::size_t i = 0; i < channels_.size(); ++i) {
    if (channels_[i].peer == peer) drain(*channels_[i].link);
  }
}

void channel_multiplexer::drain(channel& link) {
  link.is_paused = false;
  poll(link);
}

void channel_multiplexer::resume_all() {
  for (const entry& each : channels_) each.link->is_paused = false;
  reactor_.wake();
}

void channel_multiplexer::sleep(std::unique_lock<std::mutex>& lock, deadline until) {
  handler_.before_sleep();
  if (std::ranges::all_of(channels_, [](const entry& each) { return each.link->fall_asleep(); })) {
    is_asleep_ = true;
    lock.unlock();
    const std::vector<int>& ready = reactor_.wait(until);
    lock.lock();
    is_asleep_ = false;
    on_readable(ready);
  }
  for (const entry& each : channels_) each.link->wake_up();
}

void channel_multiplexer::wake_if_asleep() {
  if (is_asleep_) reactor_.wake();
}

void channel_multiplexer::check_sockets() {
  on_readable(reactor_.wait(deadline::min()));
}

void channel_multiplexer::on_readable(const std::vector<int>& ready) {
  // A descriptor is reported only once, so an exception from one must not skip the others.
  std::exception_ptr failure;
  for (const int fd : ready) {
    try {
      on_readable(fd);
    } catch (...) {
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void channel_multiplexer::on_readable(int fd) {
  const auto found =
      std::ranges::find(channels_, fd, [](const entry& each) { return each.link->socket().get(); });
  if (found != channels_.end()) {
    if (found->link->clear_wakeups()) return reactor_.arm(fd);
    hang_up(static_cast<std::size_t>(found - channels_.begin()));
  } else if (fd == listener_.get()) {
    accept_newcomers();
  } else if (auto newcomer = newcomers_.extract(fd)) {
    reactor_.forget(fd);
    greet(std::move(newcomer.mapped()));
  } else {
    handler_.on_readable(fd);
  }
}

void channel_multiplexer::accept_newcomers() {
  reactor_.arm(listener_.get());
  while (descriptor socket = accept_locally(listener_)) {
    const int fd = socket.get();
    newcomers_.emplace(fd, std::move(socket));
    reactor_.arm(fd);
  }
}

void channel_multiplexer::greet(descriptor socket) {
  descriptor memory;
  const auto said = receive_greeting(socket, memory, 0);
  const endpoint peer = said ? handler_.on_greeting(*said, socket) : endpoint{};
  if (peer) add(peer, std::make_unique<channel>(std::move(socket), memory, channel::side::accepting));
}

void channel_multiplexer::hang_up(std::size_t index) {
  drain(*channels_[index].link);
  const entry closed = std::move(channels_[index]);
  channels_.erase(channels_.begin() + static_cast<std::ptrdiff_t>(index));
  reactor_.forget(closed.link->socket().get());
  if (find(closed.peer) == closed.link.get()) by_peer_.erase(closed.peer);
  handler_.on_hangup(closed.peer);
}

}  // namespace troupe::detail
