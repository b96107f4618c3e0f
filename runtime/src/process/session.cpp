#include "process/session.hpp"

#include <unistd.h>

#include "events/series.hpp"
#include "launch/messages.hpp"
#include "process/stacks.hpp"
#include "process/stale_hold.hpp"
#include "recovery/recipe.hpp"
#include "store/origins.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

/// A loop that only submits reads replies this often, which is what lets its queued calls go out.
constexpr std::uint32_t submissions_per_turn = 64;
constexpr auto farewell_time = 5s;
constexpr auto interruption_period = 100ms;

struct counting_listener final : listener {
  void on_resolved(const object&) override { ++count; }
  std::size_t count = 0;
};

bool is_call_cancelled() {
  return this_call && this_call->cancelled;
}

void throw_if_cancelled() {
  if (is_call_cancelled()) throw cancelled_error{"the call was cancelled"};
}

void send_metrics_soon() {
  if (const auto active = current_session_if_any())
    active->with_events([&](event_log& events) { events.on_metrics_changed(active->job().program); });
}

/// Not through stdio, whose lock a thread of the program may hold while it waits for a task.
void write_ignoring_errors(int fd, std::span<const std::byte> bytes) {
  for (ssize_t count = 0; !bytes.empty() && (count = write(fd, bytes.data(), bytes.size())) > 0;) {
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

}  // namespace

session::session(admission granted, job_terms job, bool keeps_records)
    : store_{std::make_shared<store_view>(granted.store_memory, granted.to_node->socket().duplicate(),
                                          [this] { board_.sockets().wake(); })},
      link_{granted.self, std::move(granted.to_node), board_},
      job_{job.program ? job.program : granted.self, job.max_cpus},
      objects_{link_, [this] { board_.sockets().wake(); }},
      events_{keeps_records && environment_variable("TROUPE_RECORD") != "0"
                  ? std::make_unique<event_log>(link_)
                  : nullptr} {
  if (keeps_records) records_.emplace(link_);
}

session::~session() {
  pump_.stop();
  terminal_.stop();
  stack_reader_.stop();
  store_->closed().close();
}

void session::start(worker_role* role) {
  role_ = role;
  role ? waits_.emplace(calls_, &role->served())
       : waits_.emplace(calls_, nullptr, std::bind_front(&session::tell_user, this));
  if (events_) {
    on_metric_change(send_metrics_soon);
    events_->on_metrics_changed(job_.program);
  }
  if (!role) terminal_.start();
  pump_.start();
}

void session::leave() {
  pump::guard held = pump_.lock();
  recent_.clear();
  if (!ended_) {
    turn();
    objects_.unread().report_all();
    turn();
    if (records_) records_->flush();
    end({failure_kind::cancelled,
         "the job ended before this call did: wait for its result before the cluster is destroyed or shut "
         "down"});
  }
  pump_.sleep_until(
      held, [&] { return !link_.has_backlog(); }, steady::now() + farewell_time);
  held.unlock();
  pump_.stop();
  terminal_.stop();
  stack_reader_.stop();
  callbacks_.stop();
}

void session::end(const failure& cause) {
  ended_ = cause;
  executions_.abandon();
  flows_.abandon(cause);
  calls_.abandon(cause);
  flush_events();
  link_.send(local(port::router), leaving{});
  pump_.touch();
}

void session::flush_events() {
  if (events_) events_->flush();
}

void session::with_events(function_ref<void(event_log&)> use) {
  if (!events_) return;
  const pump::guard held = pump_.lock();
  if (ended_) return;
  use(*events_);
  pump_.touch();
}

pump::guard session::enter() {
  pump::guard held = pump_.lock();
  if (ended_) throw_failure(*ended_);
  pump_.touch();
  pass_on_drops();
  return held;
}

void session::require_own(const object& held) const {
  if (held && held->holder != self()) throw_stale_hold();
}

void session::require_own(const value& encoded) const {
  require_own(encoded.blob);
  for (const object& each : encoded.refs) require_own(each);
}

void session::require_own(const std::vector<argument>& arguments) const {
  for (const argument& each : arguments) {
    require_own(each.constant);
    require_own(each.awaited);
  }
}

void session::require_own(const routine& steps) const {
  for (std::size_t slots = steps.inputs; const step& each : steps.steps) {
    require_own(each.what.actor);
    require_own(each.what.group);
    require_own(each.what.arguments);
    for (const auto& [position, slot] : each.wires) {
      invariant((position < each.what.arguments.size() || position == wire::no_argument) && slot < slots,
                "a wire joins an argument to an earlier slot");
    }
    ++slots;
  }
}

bool session::flush(pump::guard& held, endpoint to, timeout limit) {
  const auto is_flushed = [&] { return !link_.has_backlog(to); };
  return is_flushed() || pump_.spin_until(held, is_flushed) ||
         pump_.sleep_until(held, is_flushed, deadline_after(limit));
}

const value& session::content_of(const cell& resolved) {
  if (!resolved.result.failed) return resolved.result.content;
  resolved.mark_read();
  throw_failure(failure_in(resolved.result.content));
}

object session::submit(call&& what, std::unique_ptr<item_flow> items) {
  require_own(what.actor);
  require_own(what.group);
  require_own(what.arguments);
  const std::string_view label = function_of(what.function).name;
  const pump::guard held = enter();
  if (++submissions_ % submissions_per_turn == 0) turn();
  if (ended_) throw_failure(*ended_);
  throw_if_cancelled();
  object result = calls_.submit(std::move(what), {self(), job_, depth()}, label, std::move(items));
  adopt(result);
  return result;
}

void session::adopt(const object& result) {
  if (!this_call) return;
  this_call->cancelled ? calls_.cancel(result) : this_call->adopt(result);
}

void session::allow_items(const object& done, std::span<const object> items) {
  require_own(done);
  const pump::guard held = enter();
  calls_.allow_items(done, items);
}

routine_run session::run(const routine_ptr& prepared, std::vector<argument> inputs) {
  if (prepared->message.id.creator != self()) throw_stale_hold();
  require_own(inputs);
  const pump::guard held = enter();
  routine_run started = executions_.start(prepared, depth(), std::move(inputs));
  for (const object& output : started.outputs) adopt(output);
  return started;
}

object session::put(value encoded, call_site site) {
  require_own(encoded);
  object made = objects_.create({std::move(encoded)});
  if (const value& stored = made->result.content; stored.blob)
    with_objects([&](object_table&) { tell_origin(link_, stored, "", "put", site, made->id); });
  return made;
}

void session::cancel(const object& result) {
  require_own(result);
  const pump::guard held = enter();
  calls_.cancel(result);
}

void session::when_ready(const object& wanted, std::function<void()> callback) {
  callbacks_.start();
  require_own(wanted);
  const pump::guard held = enter();
  objects_.listen(wanted, [this, callback = std::move(callback)](const object&) mutable {
    ++callbacks_due_;
    callbacks_.push(std::exchange(callback, {}));
    callbacks_.push([weak = weak_from_this()] {
      const auto self = weak.lock();
      if (!self) return;
      const pump::guard again = self->pump_.lock();
      --self->callbacks_due_;
      self->pump_.touch();
    });
  });
}

std::exception_ptr session::sleep_until(pump::guard& held, function_ref<bool()> done, deadline until) {
  if (!interruption_check) return pump_.sleep_until(held, done, until), nullptr;
  std::exception_ptr interruption;
  while (!interruption &&
         !pump_.sleep_until(held, done, std::min(until, steady::now() + interruption_period)) &&
         steady::now() < until) {
    held.unlock();
    try {
      interruption_check();
    } catch (...) {
      interruption = std::current_exception();
    }
    held.lock();
  }
  return interruption;
}

bool session::wait(pump::guard& held, std::span<const object> objects, function_ref<bool()> done,
                   deadline until) {
  if (pump_.spin_until(held, done)) return true;
  if (steady::now() >= until) return false;

  const auto listed = waits_->add({objects, this_call, this_thread_token(), wall_clock_ns(), until != never});
  const auto deadlock = [&] { return listed->deadlock(); };
  if (role_) role_->on_blocked(true);
  const std::exception_ptr interruption = sleep_until(
      held, [&] { return done() || deadlock() || is_call_cancelled(); }, until);
  if (role_) role_->on_blocked(false);
  const std::string cycle = deadlock() ? *deadlock() : "";
  waits_->remove(listed);

  if (interruption) std::rethrow_exception(interruption);
  if (done()) return true;
  throw_if_cancelled();
  if (!cycle.empty()) throw deadlock_error{cycle};
  return false;
}

bool session::await(const object& wanted, deadline until) {
  require_own(wanted);
  pump::guard held = enter();
  objects_.request(wanted);
  return wait(
      held, {&wanted, 1}, [&] { return wanted->is_resolved(); }, until);
}

void session::await_some(std::span<const object> objects, std::size_t count, deadline until) {
  for (const object& each : objects) require_own(each);
  pump::guard held = enter();
  const auto resolved = std::make_shared<counting_listener>();
  for (const object& each : objects) objects_.await(each, resolved);
  const auto stop_listening = [&](void*) {
    for (const object& each : objects) std::erase(each->listeners, resolved);
  };
  const std::unique_ptr<void, decltype(stop_listening)> however_it_ends{this, stop_listening};
  wait(
      held, objects, [&] { return resolved->count >= count; }, until);
}

std::size_t session::await_all(std::size_t next, std::size_t end,
                               function_ref<const object&(std::size_t)> object_at, deadline until) {
  pump::guard held = enter();
  for (std::size_t index = next; index < end; ++index) {
    const object& each = object_at(index);
    require_own(each);
    if (has_failed(each)) return next;
    each->is_awaited = true;
    if (each->borrowed) objects_.request(each);
  }

  // A listener on each would cost a tenth of a short call, so they are searched only when one may have
  // failed.
  for (std::uint64_t failures_seen = objects_.awaited_failures(); next < end;) {
    const object& pending = object_at(next);
    const auto has_news = [&] {
      return pending->is_resolved() || objects_.awaited_failures() != failures_seen;
    };
    if (!has_news() && !wait(held, {&pending, 1}, has_news, until)) break;
    if (std::exchange(failures_seen, objects_.awaited_failures()) != failures_seen) {
      for (std::size_t index = next; index < end; ++index) {
        if (has_failed(object_at(index))) return next;
      }
    }
    if (pending->is_resolved()) ++next;
  }
  return next;
}

bool session::await_answer(const object& reply, deadline until) {
  pump::guard held = pump_.lock();
  const auto done = [&] { return reply->is_resolved(); };
  if (pump_.spin_until(held, done)) return true;
  const auto listed = waits_->add({{&reply, 1}, this_call, this_thread_token(), wall_clock_ns(), true});
  const bool is_answered = pump_.sleep_until(held, done, until);
  waits_->remove(listed);
  return is_answered;
}

object session::store_blob(std::size_t size, function_ref<void(std::byte*)> fill) {
  const endpoint store = local(port::store);
  object blob = with_objects([&](object_table& objects) { return objects.create_kept(store); });
  fill(store_->writable_at(ask<std::uint64_t>(store, blob_created{.id = blob->id, .size = size})));
  with_objects([&](object_table& objects) { objects.send(store, blob_sealed{blob->id}); });
  return blob;
}

std::optional<value> session::open_blob(const value& stored, deadline until) {
  const object_id id = stored.blob->id;
  value loaded{.bytes = with_objects([&](object_table&) { return recent_.find(id); }),
               .size = stored.size,
               .refs = stored.refs};
  if (!loaded.bytes.empty()) return loaded;
  const object opened = request(local(port::store), blob_opened{.id = id, .size = stored.size});
  if (await_answer(opened, until)) {
    loaded.bytes = store_->opened(id, decode<std::uint64_t>(content_of(*opened)), stored.size);
    with_objects([&](object_table&) { recent_.on_opened(id, loaded.bytes); });
    return loaded;
  }
  const pump::guard held = enter();
  objects_.listen(opened, [this, blob = stored.blob](const object& late) {
    if (!late->result.failed) link_.send(local(port::store), blob_closed{blob->id});
  });
  return std::nullopt;
}

std::optional<value> session::load_blob(value stored, deadline until) {
  require_own(stored);
  while (stored.blob) {
    try {
      return open_blob(stored, until);
    } catch (const object_lost_error&) {
      if (!stored.lineage) throw;
    }
    const object_id lineage = stored.lineage->id;
    const object again =
        request(lineage.at_owner(port::runner), value_lost{.lineage = lineage, .part = stored.part});
    if (!await(again, until)) return std::nullopt;
    stored = content_of(*again);
  }
  return stored;
}

void session::record(const std::string& key, object record) {
  if (!records_) return;
  const pump::guard held = enter();
  objects_.request(record);
  records_->set(key, std::move(record));
}

void session::record_once(const std::string& key, const value& record) {
  if (!records_) return;
  const pump::guard held = enter();
  records_->send_once(key, record);
}

void session::pass_on_drops() {
  for (const object_id& blob : store_->closed().take()) link_.send(local(port::store), blob_closed{blob});
  calls_.release_dropped();
}

std::size_t session::turn() {
  frames_ = 0;
  const bool moved = board_.poll();
  link_.fire_timers([this](const frame& due) { on_frame(due); });
  pass_on_drops();
  return std::max<std::size_t>(frames_, moved ? 1 : 0);
}

void session::on_unattended() {
  if (role_) role_->on_slow_call();
}

void session::on_control_tick() {
  if (role_) role_->on_control_tick();
}

void session::on_frame(const frame& in) {
  // The news of a death comes through the node, and must not overtake what the dead sent directly.
  if (in.kind == kind_of<gone> && !in.from.is_service()) board_.drain(in.from);
  ++frames_;
  const std::vector<object> objects = objects_.import(in);
  if (ended_ || flows_.receive(in, objects) || (role_ && role_->receive(in, objects))) return;
  if (interceptor_ && interceptor_(in, objects)) return;
  if (on_program_frame(in) || dispatch<recent_blobs_tick>(recent_, in) ||
      dispatch<execution_queue_tick>(executions_, in) || waits_->receive(in) ||
      (records_ && dispatch<records_due>(*records_, in)) || (events_ && dispatch<events_due>(*events_, in)))
    return;
  if (in.kind == kind_of<stacks_wanted>) return send_stacks(unpack<stacks_wanted>(in).reply);
  calls_.receive(in, objects);
}

void session::send_stacks(const object_id& reply) {
  try {
    stack_reader_.start();
  } catch (const overloaded_error& cause) {
    return answer(link_, reply, std::string{cause.what()} + "\n");
  }
  std::vector<named_thread> threads;
  if (!role_) threads.push_back({first_thread_, "the thread that called init"});
  if (role_) {
    for (const served_call& each : role_->served().running())
      threads.push_back({each.thread, std::string{each.name()}});
  }
  stack_reader_.push([this, reply, threads = std::move(threads)] {
    const std::string text = read_stacks(threads);
    const pump::guard held = pump_.lock();
    answer(link_, reply, text);
    pump_.touch();
  });
}

void session::tell_user(const std::string& text) {
  // Many actors of one class may die of one cause.
  if (text == last_told_ && steady::now() < last_told_at_ + 1s) return;
  last_told_ = text;
  last_told_at_ = steady::now();
  terminal_.push([line = "troupe: " + text + "\n"] { write_ignoring_errors(STDERR_FILENO, bytes_of(line)); });
}

bool session::on_program_frame(const frame& in) {
  if (in.kind == kind_of<job_over>) {
    end({failure_kind::cancelled, "the job was cancelled"});
  } else if (in.kind == kind_of<notice>) {
    // A scheduler's complaint says less than the report of a wait has.
    if (in.from != service_at(in.from.node, port::scheduler) || !waits_->has_reported())
      tell_user(unpack<notice>(in).text);
  } else if (in.kind == kind_of<output_written>) {
    terminal_.push([this, writer = in.from, written = unpack<output_written>(in)] {
      write_ignoring_errors(written.stream, written.bytes.span());
      const pump::guard held = pump_.lock();
      link_.send(writer, output_stored{written.receipt});
      pump_.touch();
    });
  } else {
    return false;
  }
  return true;
}

endpoint session::on_greeting(const greeting& said, const descriptor&) {
  return said.version == protocol_version ? said.who : endpoint{};
}

void session::on_hangup(endpoint peer) {
  if (peer != local(port::router) || ended_) return;
  // Nobody could use a worker's results, or end it later.
  if (role_) _exit(1);
  end({failure_kind::other, "node " + to_string(peer.node) + ", which this program runs on, has gone"});
}

}  // namespace troupe::detail
