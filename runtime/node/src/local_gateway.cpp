#include "local_gateway.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include "base/thread.hpp"

#include "node/actor_host.hpp"

#include "protocol/messages/store.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

/// A gateway that never gets to sleep still has to look at its sockets.
constexpr int rounds_per_socket_check = 32;

/// A process that lets this many bytes pile up unread is disconnected.
constexpr std::size_t backlog_bytes_max = std::size_t{1} << 30;
/// Descriptors reserved for the commands with which a user inspects a full node and cancels its jobs.
constexpr std::size_t descriptors_kept_from_programs = 16;
/// Each has a send log in the node's memory.
constexpr std::size_t direct_connections_max = 512;

/// Queued for the router behind the process's last frames.
struct process_ended {
  endpoint process{};
  std::string reason{};
};

}  // namespace

local_gateway::local_gateway(router& routes, const descriptor& store_memory)
    : router_{routes}, self_{service_at(routes.self(), port::router)}, store_memory_{store_memory} {
  channels_.listen_as(self_);
}

void local_gateway::start() {
  thread_ = start_thread([this] { run(); });
  pthread_setname_np(thread_.native_handle(), "troupe-hub");
}

void local_gateway::stop() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  channels_.sockets().wake();
  thread_.join();
}

void local_gateway::run() {
  frame_bytes frames;
  std::unique_lock lock{mutex_};
  for (int round = 1; !stopping_; ++round) {
    try {
      if (!spinner_.spin(lock, [this] { return channels_.poll() || !arrivals_.empty() || stopping_; })) {
        channels_.sleep(lock, never);
        channels_.poll();
      } else if (round >= rounds_per_socket_check) {
        channels_.check_sockets();
        round = 0;
      }
    } catch (const std::exception& cause) {
      // A new process could not be admitted, for lack of descriptors or memory. The others carry on.
      std::fprintf(stderr, "troupe: %s\n", cause.what());
      all_ended_changed_.wait_for(lock, 100ms);
    }
    round = std::min(round, rounds_per_socket_check);
    frames.swap(arrivals_);
    lock.unlock();
    route_arrivals(frames);
    frames.clear();
    lock.lock();
  }
}

void local_gateway::route_arrivals(std::span<const char> frames) {
  inline_actors woken;
  for (frame in; take_frame(frames, in);) {
    try {
      in.to == self_ ? on_own_frame(in) : router_.route(in);
    } catch (const std::exception& cause) {
      const std::lock_guard lock{mutex_};
      cut_off(in.from, cause.what());
    }
    // Frames for other nodes pile up until the end, and leave as one message.
    if (in.to.node == self_.node) woken.run();
  }
}

void local_gateway::cut_off(endpoint process, std::string_view because) {
  fmt::print(stderr, "troupe: {} is cut off: {}\n", to_string(process), because);
  if (channel* const link = channels_.find(process)) link->break_off();
}

void local_gateway::on_own_frame(const frame& in) {
  if (in.kind == kind_of<leaving> && !in.from.is_worker()) router_.on_process_ended(in.from, "has ended");
  if (in.kind != kind_of<process_ended>) return;
  const auto [process, reason] = unpack<process_ended>(in);
  if (process.is_worker()) router_.send(process, service_at(self_.node, port::scheduler), gone{reason});
  router_.on_process_ended(process, reason);
}

template <class Message>
void local_gateway::queue(endpoint to, const Message& message) {
  append_frame(arrivals_,
               {.kind = kind_of<Message>, .from = self_, .to = to, .body = pack(message).bytes.span()});
}

void local_gateway::deliver(const frame& out) {
  const std::lock_guard lock{mutex_};
  channel* const link = channels_.find(out.to);
  if (out.kind == kind_of<notice> && !(link && router_.is_alive(out.to))) {
    append_frame(arrivals_, {out.kind, out.to, service_at(self_.node, port::launcher), {}, out.body});
    return channels_.sockets().wake();
  }
  if (!link) return;
  if (link->backlog_bytes() > backlog_bytes_max) cut_off(out.to, "it has left 1 GiB of messages unread");
  link->send(out);
  if (link->has_backlog()) channels_.wake_if_asleep();
}

bool local_gateway::has_room_for_socket() {
  const std::lock_guard lock{mutex_};
  return logs_.size() < direct_connections_max && has_spare_descriptors(descriptors_kept_from_connections);
}

void local_gateway::hand_over(endpoint process, const direct_granted& terms, const descriptor& socket) {
  const descriptor memory = shared_memory("troupe-send-log", sizeof(send_log));
  const auto mapped = std::make_shared<mapping>(memory, mapping::access::read);
  const std::lock_guard lock{mutex_};
  channel* const link = channels_.find(process);
  if (!link || logs_.size() >= direct_connections_max || !pass_descriptors(link->socket(), socket, memory))
    return;
  logs_.add(process, terms, {mapped, reinterpret_cast<const send_log*>(mapped->bytes().data())});
  link->send({kind_of<direct_granted>, self_, process, {}, pack(terms).bytes.span()});
  if (link->has_backlog()) channels_.wake_if_asleep();
}

void local_gateway::close_connections(endpoint process) {
  logs_.on_process_ended(process, [this](const frame& closed) { append_frame(arrivals_, closed); });
}

void local_gateway::set_congested(node_id node, bool is_congested) {
  const std::lock_guard lock{mutex_};
  if (is_congested) {
    congested_.insert(node);
  } else if (congested_.erase(node) > 0) {
    channels_.resume_all();
  }
}

void local_gateway::on_frame(const frame& in) {
  if (channel* const sender = congested_.contains(in.to.node) ? channels_.find(in.from) : nullptr)
    sender->is_paused = true;
  const auto route = [this](const frame& next) { append_frame(arrivals_, next); };
  if (!logs_.receive(in, route)) route(in);
}

endpoint local_gateway::on_greeting(const greeting& said, const descriptor& socket) {
  if (!said.who && !has_spare_descriptors(descriptors_kept_from_programs)) {
    send_greeting(socket, {protocol_version, {}}, store_memory_);
    return {};
  }
  const endpoint peer = said.who ? said.who : endpoint{self_.node, next_program_++};
  if (said.who && !router_.is_alive(peer)) return {};
  // A process that is refused gets the greeting too, so that it learns the node's version.
  if (!send_greeting(socket, {protocol_version, peer}, store_memory_) || said.version != protocol_version)
    return {};
  if (peer.is_worker()) {
    queue(service_at(self_.node, port::launcher), worker_connected{peer});
  } else {
    router_.on_process_started(peer);
  }
  return peer;
}

void local_gateway::on_hangup(endpoint peer) {
  close_connections(peer);
  queue(service_at(self_.node, port::store), reader_disconnected{peer});
  if (peer.is_worker()) {
    // The worker's watchers are told later, once the launcher knows how it ended.
    queue(service_at(self_.node, port::launcher), worker_hung_up{peer});
  } else {
    queue(self_, process_ended{peer, "has ended"});
  }
}

void local_gateway::on_readable(int fd) {
  queue(service_at(self_.node, port::launcher), descriptor_ready{fd});
}

void local_gateway::arm(int fd) {
  const std::lock_guard lock{mutex_};
  channels_.sockets().arm(fd);
}

void local_gateway::forget(int fd) {
  const std::lock_guard lock{mutex_};
  channels_.sockets().forget(fd);
}

void local_gateway::on_worker_started(endpoint worker) {
  router_.on_process_started(worker);
}

void local_gateway::on_worker_ended(endpoint worker, std::string reason) {
  const std::lock_guard lock{mutex_};
  channels_.drain(worker);
  close_connections(worker);
  queue(self_, process_ended{worker, std::move(reason)});
  channels_.sockets().wake();
}

endpoint local_gateway::open_job() {
  const std::lock_guard lock{mutex_};
  const endpoint job{self_.node, next_program_++};
  router_.on_process_started(job);
  return job;
}

void local_gateway::on_all_ended() {
  const std::lock_guard lock{mutex_};
  all_ended_ = true;
  all_ended_changed_.notify_all();
}

void local_gateway::wait_until_all_ended() {
  std::unique_lock lock{mutex_};
  // A process stuck in the kernel can outlast even SIGKILL.
  all_ended_changed_.wait_for(lock, 10s, [&] { return all_ended_; });
}

}  // namespace troupe::detail
