#include "bulk_streams.hpp"

#include <poll.h>
#include <pthread.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "node/actor_host.hpp"
#include "protocol/messages/load.hpp"
#include "protocol/messages/store.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

constexpr std::ptrdiff_t outgoing_max = 32;
/// Higher, since a peer may open several, and each direct connection is one until its ticket is read.
constexpr std::ptrdiff_t incoming_max = 3 * outgoing_max;
constexpr std::ptrdiff_t strangers_max = incoming_max / 2;
/// One stream keeps a core busy at each end, and the node's work needs the others.
constexpr double cpus_per_stream = 4;
constexpr double streams_per_peer_max = 4;
constexpr auto connect_time_max = 2s;
constexpr auto handshake_time_max = 5s;
constexpr auto idle_time_max = 5s;
constexpr auto redial_interval = 30s;
constexpr std::size_t inbox_bytes = 2 * chunk_bytes_max;

}  // namespace

bulk_streams::bulk_streams(router& routes, std::filesystem::path credentials, const std::string& host,
                           double cpus, std::function<void(node_id)> on_broken,
                           std::function<void(const descriptor&)> on_ticket)
    : routes_{routes},
      credentials_{std::move(credentials)},
      streams_per_peer_{
          static_cast<std::size_t>(std::clamp(cpus / cpus_per_stream, 1.0, streams_per_peer_max))},
      listener_{listen_at({host, 0})},
      own_{address{host, own_address(listener_).port}.as_seen_from_outside()},
      on_broken_{std::move(on_broken)},
      on_ticket_{std::move(on_ticket)},
      acceptor_{[this] { watch_port(); }} {}

void bulk_streams::add(node_id node, address at) {
  const std::lock_guard lock{mutex_};
  peers_.emplace(node, peer{std::move(at)});
}

void bulk_streams::remove(node_id node) {
  const std::lock_guard lock{mutex_};
  const auto ended = peers_.extract(node);
  if (!ended) return;
  for (stream* const each : ended.mapped().outgoing) abort(*each);
}

std::optional<address> bulk_streams::address_of(node_id node) {
  const std::lock_guard lock{mutex_};
  const auto found = peers_.find(node);
  return found == peers_.end() ? std::nullopt : std::optional{found->second.at};
}

bool bulk_streams::try_send(const frame& out) {
  if (!is_bulk(out)) return false;
  std::unique_lock lock{mutex_};
  const auto found = peers_.find(out.to.node);
  if (found == peers_.end()) return false;
  std::vector<stream*>& outgoing = found->second.outgoing;
  const auto least = std::ranges::min_element(
      outgoing, {}, [](const stream* each) { return each->is_open ? each->unsent_bytes : SIZE_MAX; });
  stream* const chosen = least != outgoing.end() && (*least)->is_open ? *least : nullptr;
  // Further streams leave room for the other peers' first.
  const bool wants_stream = outgoing.empty() || (chosen && chosen->unsent_bytes >= 2 * chunk_bytes_max &&
                                                 std::ssize(streams_) < outgoing_max / 2);
  if (wants_stream && outgoing.size() < streams_per_peer_ && steady::now() >= found->second.next_dial) {
    if (stream* const added = start(out.to.node, {})) outgoing.push_back(added);
  }
  if (!chosen) return false;
  const std::size_t before = chosen->waiting.size();
  append_frame(chosen->waiting, out);
  chosen->unsent_bytes += chosen->waiting.size() - before;
  chosen->changed.notify_one();
  return true;
}

void bulk_streams::stop() {
  std::unique_lock lock{mutex_};
  is_stopping_ = true;
  peers_.clear();
  std::ranges::for_each(streams_, abort);
  lock.unlock();
  shutdown(listener_.get(), SHUT_RDWR);
  acceptor_ = {};
  streams_.clear();
}

void bulk_streams::watch_port() {
  pthread_setname_np(pthread_self(), "troupe-accept");
  for (bool has_strangers = false;;) {
    pollfd port{listener_.get(), POLLIN, 0};
    descriptor arrived;
    if (poll(&port, 1, has_strangers ? 1000 : -1) > 0) {
      arrived = descriptor{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
      if (!arrived && (errno == EMFILE || errno == ENFILE)) std::this_thread::sleep_for(100ms);
    }
    std::unique_lock lock{mutex_};
    if (is_stopping_) return;
    if (arrived) {
      make_room_for_stranger(lock);
      start({}, std::move(arrived));
    }
    has_strangers = abort_slow_handshakes();
  }
}

/// The oldest goes, so that a flood cannot keep out a peer, whose handshake is quick.
void bulk_streams::make_room_for_stranger(std::unique_lock<std::mutex>& lock) {
  const auto is_stranger = [](const stream& each) { return each.handshake_due != never; };
  const auto has_room = [&] { return std::ranges::count_if(streams_, is_stranger) < strangers_max; };
  if (has_room()) return;
  abort(*std::ranges::find_if(streams_, is_stranger));
  // It counts against the limit on streams until its thread has ended.
  stream_ended_.wait(lock, has_room);
}

/// Returns whether any handshake is still under way.
bool bulk_streams::abort_slow_handshakes() {
  bool is_any_left = false;
  for (stream& each : streams_) {
    if (steady::now() > each.handshake_due) abort(each);
    is_any_left |= each.handshake_due != never;
  }
  return is_any_left;
}

/// Returns null if there are too many streams.
bulk_streams::stream* bulk_streams::start(node_id to, descriptor socket) {
  if (is_stopping_) return nullptr;
  streams_.remove_if([](const stream& each) { return each.has_ended; });
  const bool is_incoming = to == node_id{};
  const auto goes_same_way = [&](const stream& each) { return (each.to == node_id{}) == is_incoming; };
  if (std::ranges::count_if(streams_, goes_same_way) >= (is_incoming ? incoming_max : outgoing_max))
    return nullptr;

  stream& made = streams_.emplace_back();
  made.to = to;
  made.socket = std::move(socket);
  if (is_incoming) made.handshake_due = steady::now() + handshake_time_max;
  try {
    made.thread = std::jthread{[this, &made] { run(made); }};
    return &made;
  } catch (const std::system_error&) {
    streams_.pop_back();
    return nullptr;
  }
}

void bulk_streams::run(stream& own) {
  pthread_setname_np(pthread_self(), "troupe-bulk");
  std::string problem;
  try {
    if (own.to == node_id{}) {
      receive(own);
    } else {
      send_until_idle(own);
    }
  } catch (const std::exception& cause) {
    problem = cause.what();
  }

  std::unique_lock lock{mutex_};
  // Only the sender can tell whether everything arrived.
  if (!problem.empty() && own.to != node_id{} && !own.is_aborted) {
    release(own, steady::now() + redial_interval);
    const bool may_have_lost_frames = own.is_open;
    lock.unlock();
    spdlog::warn("the stream of objects to node {} {}: {}", to_string(own.to),
                 may_have_lost_frames ? "broke" : "cannot be opened, so they will travel slowly", problem);
    if (may_have_lost_frames) on_broken_(own.to);
    lock.lock();
  }
  own.socket = {};
  own.waiting = frame_bytes{};
  own.handshake_due = never;
  own.has_ended = true;
  stream_ended_.notify_one();
}

void bulk_streams::send_until_idle(stream& own) {
  std::unique_lock lock{mutex_};
  if (own.is_aborted) return;
  const address at = peers_.at(own.to).at;
  lock.unlock();
  descriptor connected = connect_to(at, connect_time_max);
  lock.lock();
  if (own.is_aborted) return;
  own.socket = std::move(connected);
  lock.unlock();
  tls_stream wire{credentials_, own.socket, tls_stream::end::writer};

  frame_bytes batch;
  lock.lock();
  own.is_open = true;
  while (own.changed.wait_for(lock, idle_time_max, [&] { return !own.waiting.empty() || own.is_aborted; })) {
    if (own.is_aborted) return;
    batch.swap(own.waiting);
    lock.unlock();
    link_traffic::sent_bytes += batch.size();
    wire.write(batch);
    lock.lock();
    own.unsent_bytes -= batch.size();
    batch.clear();
  }
  release(own, {});
  lock.unlock();
  wire.finish();
}

void bulk_streams::receive(stream& own) {
  if (char first = 1; recv(own.socket.get(), &first, 1, MSG_PEEK) == 1 && first == 0)
    return on_ticket_(own.socket);
  tls_stream wire{credentials_, own.socket, tls_stream::end::reader};
  {
    const std::lock_guard lock{mutex_};
    own.handshake_due = never;
  }
  frame_bytes inbox(inbox_bytes);
  for (std::size_t filled = 0; filled < inbox.size();) {
    const std::size_t arrived = wire.read_some(std::span{inbox}.subspan(filled));
    if (arrived == 0) return;
    link_traffic::received_bytes += arrived;
    std::span<const char> rest{inbox.data(), filled + arrived};
    const inline_actors woken;
    for (frame in; take_frame(rest, in);) {
      // Closing the stream tells the sender that the frame was lost.
      if (wire.is_peer_revoked() || in.to.node != routes_.self() || !is_bulk(in)) return;
      routes_.route(in);
    }
    if (rest.data() != inbox.data()) std::memmove(inbox.data(), rest.data(), rest.size());
    filled = rest.size();
  }
}

/// Detaches the stream from its peer, so that the next frame for that node starts a new stream.
void bulk_streams::release(const stream& own, deadline next_dial) {
  const auto found = peers_.find(own.to);
  if (found != peers_.end() && std::erase(found->second.outgoing, &own) > 0)
    found->second.next_dial = next_dial;
}

void bulk_streams::abort(stream& unwanted) {
  unwanted.is_aborted = true;
  if (unwanted.socket) shutdown(unwanted.socket.get(), SHUT_RDWR);
  unwanted.changed.notify_one();
}

}  // namespace troupe::detail
