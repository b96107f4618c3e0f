#include "session.hpp"

#include "core/events/series.hpp"

namespace troupe::detail {
namespace {

constexpr auto leaving_time_max = 5s;

void send_metrics_soon() {
  if (const auto active = current_session_if_any())
    active->reports.with_events([&](event_log& events) { events.on_metrics_changed(active->job().program); });
}

}  // namespace

session::session(admission granted, job_terms job, bool has_head, queue_factory actor_queues)
    : session_core{granted.self,
                   std::move(granted.to_node),
                   {job.program ? job.program : granted.self, job.max_cpus}},
      reports{*this, has_head},
      client{*this, actor_queues, reports.events()},
      blobs{*this, waits, granted} {
  client.calls.backlog().set_store_bytes(blobs.store_bytes());
}

session::~session() {
  stop_threads();
}

void session::stop_threads() {
  threads.stop();
  output_.thread.stop();
  stacks_.stop();
  libraries_.stop();
}

void session::with_caller(function_ref<void(caller&)> use) {
  const event_loop::guard held = enter();
  use(client.calls);
}

call_origin session::origin_here() {
  const event_loop::guard held = enter();
  return origin();
}

void session::start(worker_role* worker) {
  role = worker;
  role ? waits.list.emplace(client.calls, &role->served())
       : waits.list.emplace(client.calls, nullptr, std::bind_front(&program_output::tell_user, &output_));
  if (event_log* const events = reports.events()) {
    on_metric_change(send_metrics_soon);
    events->on_metrics_changed(job().program);
  }
  if (!role) output_.thread.start();
  threads.start();
}

void session::leave() {
  event_loop::guard held = threads.lock();
  blobs.recent.clear();
  if (!ended) {
    turn();
    objects.unread().report_all();
    turn();
    reports.flush_records();
    end({failure_kind::cancelled,
         "the job ended before this call did: wait for its result before the cluster is destroyed or shut "
         "down"});
  }
  threads.sleep_until(
      held, [&] { return !link.has_backlog(); }, steady::now() + leaving_time_max);
  held.unlock();
  stop_threads();
  client.stop();
}

void session::end(const failure& cause) {
  ended = cause;
  if (event_log* const events = reports.events()) events->close();
  client.abandon(cause);
  reports.flush_events();
  link.close_connections();
  link.send(local(port::router), leaving{});
  threads.touch();
}

void session::pass_on_drops() {
  blobs.pass_on_drops();
  client.calls.release_dropped();
}

std::size_t session::turn() {
  frames_ = 0;
  bool moved = channels.poll();
  moved |= link.poll([this](const frame& in) { handle(in); });
  link.fire_timers([this](const frame& due) { on_frame(due); });
  pass_on_drops();
  return std::max<std::size_t>(frames_, moved ? 1 : 0);
}

void session::on_unattended() {
  if (role) role->on_slow_call();
}

void session::on_control_tick() {
  if (role) role->on_control_tick();
}

void session::on_frame(const frame& in) {
  if (!link.receive(in, [this](const frame& direct) { handle(direct); })) handle(in);
}

void session::handle(const frame& in) {
  // A `gone` comes through the node, and must not overtake frames that the dead process sent directly.
  if (in.kind == kind_of<gone> && !in.from.is_service()) channels.drain(in.from);
  // So does a job's end, which must not overtake the program's last cancellations.
  if (in.kind == kind_of<job_over>) channels.drain(job().program);
  ++frames_;
  const std::vector<object> held = objects.import(in);
  if (ended || client.compiled_dags.receive(in, held) || (role && role->receive(in, held)) ||
      std::ranges::any_of(subscribers, [&](const auto& take) { return take(in, held); }))
    return;
  if (on_program_frame(in) || dispatch<recent_blobs_tick>(blobs.recent, in) ||
      dispatch<executions_tick>(client.executions, in) || waits.list->receive(in) || reports.receive(in) ||
      dispatch<stacks_wanted>(stacks_, in) || dispatch<library_wanted>(libraries_, in))
    return;
  client.calls.receive(in, held);
}

bool session::on_program_frame(const frame& in) {
  if (in.kind == kind_of<job_over>) {
    end({failure_kind::cancelled, "the job was cancelled"});
  } else if (in.kind == kind_of<notice>) {
    // Skip a scheduler's complaint if the user has already had the fuller report of a wait.
    if (in.from != service_at(in.from.node, port::scheduler) || !waits.list->has_reported())
      output_.tell_user(unpack<notice>(in).text);
  } else {
    return dispatch<output_written>(output_, in);
  }
  return true;
}

endpoint session::on_greeting(const greeting& said, const descriptor&) {
  return said.version == protocol_version ? said.who : endpoint{};
}

void session::on_hangup(endpoint peer) {
  if (peer != local(port::router) || ended) return;
  // Without its node, a worker's results are useless and nobody could end it later.
  if (role) return role->end(1);
  end({failure_kind::other, "node " + to_string(peer.node) + ", which this program runs on, has gone"});
}

}  // namespace troupe::detail
