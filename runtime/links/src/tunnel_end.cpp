#include "links/tunnel_end.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include "protocol/messages/direct.hpp"
#include "protocol/messages/store.hpp"

namespace troupe::detail {
namespace {

/// Beyond this, an end takes no more from the side that is too fast.
constexpr std::size_t tunnel_backlog_bytes_max = std::size_t{16} << 20;

}  // namespace

tunnel_end::tunnel_end(side own, std::unique_ptr<channel> link, descriptor store, filter first_look)
    : own_{own},
      store_{std::move(store)},
      mapped_{store_, mapping::access::write},
      first_look_{std::move(first_look)},
      link_{&channels_.add(service_at({}, port::router), std::move(link))},
      thread_{[this](const std::stop_token& stop) { run(stop); }} {}

tunnel_end::~tunnel_end() {
  thread_.request_stop();
  channels_.sockets().wake();
}

void tunnel_end::run(const std::stop_token& stop) try {
  std::unique_lock lock{mutex_};
  while (!stop.stop_requested()) {
    if (link_) link_->is_paused = tunnel_.backlog_bytes() > tunnel_backlog_bytes_max;
    const bool has_moved = channels_.poll();
    const bool has_room = !link_ || link_->backlog_bytes() < tunnel_backlog_bytes_max;
    if (const auto piece = send_ ? tunnel_.next_piece(has_room) : std::nullopt) {
      const sender send = send_;
      lock.unlock();
      send(*piece);
      lock.lock();
    } else if (!has_moved) {
      if (is_closed_ && link_ && !link_->has_backlog()) link_->break_off();
      channels_.sleep(lock, never);
    }
  }
} catch (const std::exception& cause) {
  spdlog::error("an attached program is cut off: {}", cause.what());
  const std::lock_guard lock{mutex_};
  if (link_) link_->break_off();
  link_ = nullptr;
  tunnel_.leave_store();
}

std::uint64_t tunnel_end::received() {
  const std::lock_guard lock{mutex_};
  return tunnel_.received();
}

bool tunnel_end::has_hung_up() {
  const std::lock_guard lock{mutex_};
  return !link_;
}

void tunnel_end::resume(std::uint64_t received_there, sender send) {
  const std::lock_guard lock{mutex_};
  tunnel_.resume(received_there);
  send_ = std::move(send);
  channels_.sockets().wake();
}

void tunnel_end::receive(const tunnel_piece& piece) {
  const std::lock_guard lock{mutex_};
  tunnel_.receive(piece, [this](const frame& in) {
    if (in.kind == kind_of<tunnel_closed>) return void(is_closed_ = true);
    pass_on(in, own_);
  });
  channels_.sockets().wake();
}

void tunnel_end::on_frame(const frame& in) {
  // The program cannot use a socket of this machine. It tells its peer so, and stays on this path.
  if (in.kind == kind_of<direct_granted>) link_->take_passed();
  pass_on(in, own_ == side::program ? side::node : side::program);
}

void tunnel_end::on_hangup(endpoint) {
  link_ = nullptr;
  if (own_ == side::node) tunnel_.leave_store();
  tunnel_.send({.kind = kind_of<tunnel_closed>});
}

void tunnel_end::pass_on(const frame& out, side to) {
  const auto to_node = [this](const frame& each) { pass_to_node(each); };
  const auto to_program = [this](const frame& each) { pass_to_program(each); };
  if (out.kind == kind_of<direct_wanted> || (first_look_ && first_look_(out, to_node, to_program))) return;
  to == side::node ? to_node(out) : to_program(out);
}

void tunnel_end::pass_to_node(const frame& out) {
  if (out.kind == kind_of<blob_created>) {
    const auto [reply, id, size] = unpack<blob_created>(out);
    asked_[reply] = {id, false};
    blobs_[id] = {size, 0, 1};
  } else if (out.kind == kind_of<blob_opened>) {
    const auto [reply, id, size] = unpack<blob_opened>(out);
    asked_[reply] = {id, true};
    blobs_[id].size = size;
    ++blobs_[id].uses;
  } else if (out.kind == kind_of<blob_sealed> || out.kind == kind_of<blob_closed>) {
    const bool is_sealed = out.kind == kind_of<blob_sealed>;
    const auto found = blobs_.find(is_sealed ? unpack<blob_sealed>(out).id : unpack<blob_closed>(out).id);
    const blob used = found == blobs_.end() ? blob{} : found->second;
    const bool is_last = found != blobs_.end() && --found->second.uses == 0;
    if (is_last) blobs_.erase(found);
    if (own_ == side::program && is_sealed)
      tunnel_.send_stored(used.offset, used.size, [this, used] { release(used); });
    if (own_ == side::program && !is_sealed && is_last) release(used);
  }
  if (own_ == side::program) return tunnel_.send(out);
  if (link_) link_->send(out);
}

void tunnel_end::pass_to_program(const frame& out) {
  if (out.kind == kind_of<resolved> && out.from == service_at(out.to.node, port::store)) {
    const auto [reply, result] = unpack<resolved>(out);
    const auto asked = asked_.extract(reply);
    const auto found = asked ? blobs_.find(asked.mapped().first) : blobs_.end();
    if (found != blobs_.end() && result.failed) {
      if (--found->second.uses == 0) blobs_.erase(found);
    } else if (found != blobs_.end()) {
      found->second.offset = decode<std::uint64_t>(result.content);
      if (own_ == side::node && asked.mapped().second)
        tunnel_.send_stored(found->second.offset, found->second.size);
    }
  }
  if (own_ == side::node) return tunnel_.send(out);
  if (link_) link_->send(out);
}

void tunnel_end::release(const blob& unused) const {
  // The kernel frees the whole pages, and zeroes the blob's part of the others.
  fallocate(store_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(unused.offset),
            static_cast<off_t>(unused.size));
}

}  // namespace troupe::detail
