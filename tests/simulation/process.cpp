#include "process.hpp"

#include <cstring>

#include "cluster.hpp"
#include "core/calls/task_spec.hpp"
#include "protocol/messages/store.hpp"

namespace troupe::simulation {
namespace {

const value& content_of(const object& resolved) {
  if (resolved->result.failed) throw_failure(failure_in(resolved->result.content));
  return resolved->result.content;
}

}  // namespace

process::process(node& home, world& time, workload& user_code, endpoint self, const job_terms& job)
    : home_{home},
      world_{time},
      user_code_{user_code},
      self_{self},
      job_{job},
      paths_{
          *this,
          {.frames_min = static_cast<std::uint32_t>(1 + time.below(4)), .bytes_per_acknowledgement = 500}} {}

void process::post(const frame& out) {
  if (frames_left_ && --*frames_left_ < 0) return;
  if (!paths_.try_send(out, world_.one_in(8))) {
    // A frame that ends a connection comes after the message that says so, which the crash may have lost.
    if (frames_left_ && *frames_left_ < 0) return;
    home_.whole().order.on_sent(out);
    return home_.post_from_process(out);
  }
  home_.whole().order.on_sent(out);
  world_.trace(out);
  ++home_.whole().direct_frames;
  after(world_.about(20us), [this] { paths_.flush(), settle(); });
}

void process::post_after(std::chrono::milliseconds delay, const frame& out) {
  after(delay, [this, bytes = copy_frame(out)] { receive(view_frame(bytes)); });
}

void process::after(duration delay, std::function<void()> action) {
  world_.after(delay, [alive = std::weak_ptr{alive_}, action = std::move(action)] {
    if (!alive.expired()) action();
  });
}

void process::receive(const frame& in) {
  const auto deliver = std::bind_front(&process::handle, this);
  if (in.kind == kind_of<direct_granted>) {
    const auto terms = unpack<direct_granted>(in);
    paths_.add(terms, home_.whole().sockets.attach(terms, [this, deliver, peer = terms.peer] {
      paths_.on_ready(peer, deliver);
      paths_.flush();
      settle();
    }));
  } else if (!paths_.receive(in, deliver)) {
    handle(in);
  }
  settle();
}

void process::handle(const frame& in) {
  home_.whole().order.on_delivered(in);
  const std::vector<object> objects = objects_.import(in);
  if (in.kind == kind_of<worker_retired>) is_retired_ = true;
  const bool is_taken = (subscriber && subscriber(in, objects)) || compiled_dags_.receive(in, objects) ||
                        callee_.receive(in, objects) || stages_.receive(in, objects) || waits_.receive(in);
  if (!is_taken) calls_.receive(in, objects);
}

void process::run(script<> thread) {
  threads_.emplace_back(std::move(thread)).start();
  settle();
}

void process::serve() {
  after(world_.about(2ms), [this] {
    send(local(port::scheduler), worker_ready{});
    settle();
  });
}

/// Runs all that can run. The process may be destroyed at its end.
void process::settle() {
  const auto has_crashed = [&] { return frames_left_ && *frames_left_ < 0; };
  while (!has_crashed()) {
    const auto woken = std::ranges::find_if(suspended_, [](const auto& each) { return each.first(); });
    if (woken != suspended_.end()) {
      const std::coroutine_handle<> thread = woken->second;
      suspended_.erase(woken);
      thread.resume();
    } else if (callee_.can_start()) {
      threads_.emplace_back(answer(callee_.start())).start();
    } else {
      break;
    }
  }
  threads_.remove_if([](const script<>& each) { return each.is_done() && (each.await_resume(), true); });
  if (blocked_threads_ > 0 || world_.one_in(8)) callee_.return_tasks();
  calls_.release_dropped();

  const bool is_done = is_retired_ && callee_.is_idle();
  if (is_done && !calls_.is_idle() && !std::exchange(is_released_, true))
    send(local(port::scheduler), worker_released{});
  if (has_crashed() || callee_.has_stuck_call() || (is_done && calls_.is_idle())) home_.end_process(self_);
}

script<> process::answer(callee::running_call call) {
  const deadline started = now();
  callee_.announce_start(*call);
  reply_message reply;
  for (const value& each : call->arguments) {
    if (each.blob && world_.one_in(2)) send(local(port::store), blob_expected{each.blob->id, each.size});
  }
  std::size_t opened = 0;
  try {
    for (; opened < call->arguments.size(); ++opened)
      call->arguments[opened] = co_await open(call->arguments[opened]);
    if (call->header.function != no_function) reply.result = co_await user_code_.run_call(*this, *call);
  } catch (const error&) {
    reply = {.status = reply_status::failed, .result = failed_with(current_failure({}, {})).content};
    if (!call->header.actor && opened < call->arguments.size() && call->arguments[opened].lineage)
      reply = {.status = reply_status::lacks_argument, .result = pack(opened)};
  }
  if (std::exchange(has_returned_graph, false)) reply.status = reply_status::continued;
  if (const durability_begun* const terms = callee_.durability()) {
    if (call->header.concurrency > 0 && terms->state) durable_state = *terms->state;
    call->state = durable_state;
  }
  reply.duration_ns = duration{now() - started}.count();
  callee_.finish(call, std::move(reply));
  co_return {};
}

object process::submit(served_call* within, call what, std::unique_ptr<item_slots> items) {
  if (within && within->cancelled) throw cancelled_error{"the call was cancelled"};
  object result = calls_.submit(std::move(what), {self_, job_, within ? within->header.depth + 1 : 0}, "work",
                                std::move(items));
  if (within) within->adopt(result);
  return result;
}

script<> process::sleep(duration time) {
  const deadline end = now() + time;
  after(time, [this] { settle(); });
  const std::function<bool()> is_over = [this, end] { return now() >= end; };
  co_await until(is_over);
  co_return {};
}

void process::set_blocked(bool blocked) {
  blocked_threads_ += blocked ? 1 : -1;
  if (self_.is_worker() && (blocked || blocked_threads_ == 0))
    send(local(port::scheduler), worker_blocked{blocked});
}

script<value> process::await(served_call* within, object wanted) {
  if (wanted->is_resolved()) co_return content_of(wanted);
  objects_.request(wanted);
  const wait_list::entry listed =
      waits_.add({{&wanted, 1}, within, within, now().time_since_epoch().count()});
  const std::function<bool()> is_over = [&] {
    return wanted->is_resolved() || listed->deadlock() || (within && within->cancelled);
  };
  // A call may wait as a coroutine does, and leave its worker to others.
  const bool suspends = within && within->header.may_suspend && within->header.items_allowed == 0 &&
                        !within->taker && world_.one_in(2);
  suspends ? callee_.suspend(*within, 1000) : set_blocked(true);
  co_await until(is_over);
  suspends ? callee_.resume(*within) : set_blocked(false);
  const std::string cycle = listed->deadlock() ? *listed->deadlock() : "";
  waits_.remove(listed);
  if (wanted->is_resolved()) co_return content_of(wanted);
  if (!cycle.empty()) throw deadlock_error{cycle};
  throw cancelled_error{"the call was cancelled"};
}

script<value> process::get(served_call* within, object wanted) {
  value stored = co_await await(within, std::move(wanted));
  for (;;) {
    try {
      co_return co_await open(stored);
    } catch (const object_lost_error&) {
      if (!stored.lineage) throw;
    }
    const object_id lineage = stored.lineage->id;
    object again =
        request(lineage.at_owner(port::runner), value_lost{.lineage = lineage, .part = stored.part});
    stored = co_await await(within, std::move(again));
  }
}

script<value> process::open(value stored) {
  if (!stored.blob) co_return stored;
  const object_id id = stored.blob->id;
  const object opened = request(local(port::store), blob_opened{.id = id, .size = stored.size});
  const std::function<bool()> is_open = [&] { return opened->is_resolved(); };
  co_await until(is_open);
  const auto offset = decode<std::uint64_t>(content_of(opened));
  // Reading later gives the store its chance to move the bytes from under us.
  co_await sleep(world_.about(20us));
  stored = {.bytes = buffer::copy_of(home_.arena().subspan(offset, stored.size)),
            .size = stored.size,
            .refs = stored.refs};
  send(local(port::store), blob_closed{id});
  co_return stored;
}

script<value> process::store(value encoded) {
  encoded.blob = objects_.create_managed(local(port::store));
  const object placed =
      request(local(port::store), blob_created{.id = encoded.blob->id, .size = encoded.size});
  const std::function<bool()> has_room = [&] { return placed->is_resolved(); };
  co_await until(has_room);
  std::memcpy(&home_.arena()[decode<std::uint64_t>(content_of(placed))], encoded.bytes.data(), encoded.size);
  send(local(port::store), blob_sealed{encoded.blob->id});
  encoded.bytes = {};
  co_return encoded;
}

script<> process::yield(served_call& call, value item) {
  const std::function<bool()> may_go_on = [&] { return call.may_yield() || call.cancelled; };
  if (!may_go_on()) {
    callee_.await_reader(call);
    set_blocked(true);
    co_await until(may_go_on);
    set_blocked(false);
  }
  if (call.cancelled) throw cancelled_error{"the call was cancelled"};
  callee_.yield(call, std::move(item));
  co_return {};
}

}  // namespace troupe::simulation
