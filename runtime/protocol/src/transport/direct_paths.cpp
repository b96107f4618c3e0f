#include "protocol/transport/direct_paths.hpp"

#include <cstring>

namespace troupe::detail {
namespace {

constexpr auto tick_period = 5s;
/// A connection that has carried nothing for this many ticks is closed.
constexpr int idle_ticks_max = 3;

}  // namespace

direct_paths::direct_paths(outbox& out, tuning tuned)
    : out_{out}, self_{out.self()}, tuned_{tuned}, tick_{out, tick_period} {}

bool direct_paths::try_send(const frame& out, bool is_node_behind) {
  if (!is_far_process(out.to) || out.kind == kind_of<watch> || out.kind == kind_of<direct_started>)
    return false;
  const auto found = paths_.find(out.to);
  if (found == paths_.end()) return count_frame(out.to), false;
  path& to = found->second;
  if (!to.connection || !to.connection->is_open()) return false;
  if (!to.has_started) {
    // If this process died, the send log would outlive the frames that are to come before it.
    if (is_node_behind) return false;
    out_.send(out.to, direct_started{to.id});
    to.has_started = true;
  }

  const std::size_t start = to.outgoing.size();
  if (start == 0) unflushed_.push_back(out.to);
  if (out.body.size() + out.objects.size_bytes() < send_log::capacity) {
    append_frame(to.outgoing, out);
    to.idle_ticks = 0;
    if (to.connection->log().append(std::span{to.outgoing}.subspan(start))) return true;
  }
  // The nodes' link allows far more bytes in flight.
  close(out.to);
  return false;
}

void direct_paths::flush() {
  for (const endpoint peer : unflushed_) {
    const auto found = paths_.find(peer);
    if (found == paths_.end() || found->second.outgoing.empty()) continue;
    path& to = found->second;
    const bool is_written = to.connection->write(to.outgoing);
    to.outgoing.clear();
    if (!is_written) close(peer);
  }
  unflushed_.clear();
}

void direct_paths::count_frame(endpoint peer) {
  // Both processes see the same frames, and only one must ask.
  if (is_stopped_ || peer < self_) return;
  tick_.arm();
  if (++frames_this_tick_[peer] == tuned_.frames_min && paths_.size() < connections_max)
    out_.send(out_.local(port::connector), direct_wanted{peer});
}

void direct_paths::add(const direct_granted& terms, std::unique_ptr<direct_connection> connection) {
  if (!connection || is_stopped_ || paths_.size() >= connections_max || paths_.contains(terms.peer))
    return out_.send(out_.local(port::router), direct_ended{terms.id});
  paths_.emplace(terms.peer, path{terms.id, std::move(connection)});
  // A peer that dies is closed for by its node, so only the loss of that node has to be watched.
  out_.send(service_at(terms.peer.node, port::connector), watch{});
  tick_.arm();
}

bool direct_paths::receive(const frame& in, frame_handler deliver) {
  if (in.kind == kind_of<direct_tick>) return on_tick(), true;
  if (in.from.node == self_.node) return false;
  if (in.kind == kind_of<gone>) {
    on_gone(in.from, unpack<gone>(in));
    return in.from == service_at(in.from.node, port::connector);
  }
  if (in.kind == kind_of<direct_closed>) return on_closed(in.from, unpack<direct_closed>(in), deliver), true;
  const auto found = paths_.find(in.from);
  if (in.kind != kind_of<direct_started>) {
    if (found == paths_.end() && !in.from.is_service()) count_frame(in.from);
    return false;
  }
  if (found != paths_.end() && found->second.id == unpack<direct_started>(in).id) {
    found->second.has_peer_started = true;
    deliver_incoming(in.from, found->second, deliver);
  }
  return true;
}

void direct_paths::on_ready(endpoint peer, frame_handler deliver) {
  const auto found = paths_.find(peer);
  if (found == paths_.end() || !found->second.connection) return;
  path& from = found->second;
  if (!from.connection->read(from.incoming) || from.incoming.size() > incoming_bytes_max) return close(peer);
  deliver_incoming(peer, from, deliver);
}

// `deliver` may end the connection, but the path stays, since the peer has started.
void direct_paths::deliver_incoming(endpoint peer, path& from, frame_handler deliver) {
  std::span<const char> rest{from.incoming};
  frame in;
  for (auto next = rest; from.connection && take_frame(next, in); rest = next) {
    if (in.kind == kind_of<direct_acknowledged>) {
      std::uint64_t bytes = UINT64_MAX;
      if (in.body.size() == sizeof bytes) std::memcpy(&bytes, in.body.data(), sizeof bytes);
      if (!from.connection->log().acknowledge(bytes)) return close(peer);
      continue;
    }
    if (in.from != peer || in.to != self_) return close(peer);
    if (!from.has_peer_started) break;
    from.delivered += rest.size() - next.size();
    from.idle_ticks = 0;
    deliver(in);
  }
  from.incoming.erase(from.incoming.begin(), from.incoming.end() - std::ssize(rest));

  if (!from.connection || from.delivered - from.acknowledged < tuned_.bytes_per_acknowledgement) return;
  from.acknowledged = from.delivered;
  if (from.outgoing.empty()) unflushed_.push_back(peer);
  append_frame(from.outgoing, {.kind = kind_of<direct_acknowledged>,
                               .body = std::as_bytes(std::span{&from.acknowledged, 1})});
}

void direct_paths::on_closed(endpoint peer, const direct_closed& message, frame_handler deliver) {
  // A path that is not remembered has delivered nothing.
  std::uint64_t delivered = 0;
  if (const auto found = paths_.find(peer); found != paths_.end() && found->second.id == message.id) {
    delivered = found->second.delivered;
    end(peer, found->second);
    paths_.erase(found);
  }
  if (delivered < message.offset || delivered - message.offset > message.frames.size()) return;
  const std::string_view missed = message.frames.text().substr(delivered - message.offset);
  const frame_bytes aligned{missed.begin(), missed.end()};
  std::span<const char> rest{aligned};
  for (frame in; take_frame(rest, in) && in.from == peer && in.to == self_;) deliver(in);
}

void direct_paths::on_gone(endpoint from, const gone& death) {
  for (auto each = paths_.begin(); each != paths_.end();) {
    const bool is_gone = death.with_node ? each->first.node == from.node : each->first == from;
    if (is_gone) end(each->first, each->second);
    each = is_gone ? paths_.erase(each) : std::next(each);
  }
}

void direct_paths::on_tick() {
  tick_.fired();
  frames_this_tick_.clear();
  for (auto each = paths_.begin(); each != paths_.end();) {
    auto& [peer, open] = *each++;
    if (!open.connection) continue;
    ++open.idle_ticks < idle_ticks_max ? tick_.arm() : close(peer);
  }
}

bool direct_paths::end(endpoint peer, path& ending) {
  if (std::exchange(ending.connection, nullptr)) {
    ending.outgoing = frame_bytes{};
    out_.send(out_.local(port::router), direct_ended{ending.id});
    // Whatever ended this connection might end the next, so none is asked for until the next tick.
    frames_this_tick_[peer] = tuned_.frames_min;
  }
  return ending.has_peer_started;
}

void direct_paths::close(endpoint peer) {
  const auto found = paths_.find(peer);
  if (!end(peer, found->second)) paths_.erase(found);
}

void direct_paths::stop() {
  is_stopped_ = true;
  for (auto each = paths_.begin(); each != paths_.end();) close(each++->first);
}

}  // namespace troupe::detail
