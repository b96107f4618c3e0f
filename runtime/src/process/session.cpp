#include "process/session.hpp"

#include <unistd.h>

#include "launch/messages.hpp"
#include "store/messages.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

/// A loop that only submits reads replies this often, which is what lets its queued calls go out.
constexpr std::uint32_t submissions_per_turn = 64;
constexpr auto farewell_time = 5s;

struct counting_listener final : listener {
  void on_resolved(const object&) override { ++count; }
  std::size_t count = 0;
};

}  // namespace

session::session(admission granted, endpoint job, bool keeps_records)
    : store_{std::make_shared<store_view>(granted.store_memory, granted.to_node->socket().duplicate(),
                                          [this] { board_.sockets().wake(); })},
      link_{granted.self, std::move(granted.to_node), board_},
      job_{job ? job : granted.self},
      objects_{link_, [this] { board_.sockets().wake(); }} {
  if (keeps_records) records_.emplace(link_);
}

session::~session() {
  pump_.stop();
  store_->closed().close();
}

void session::start(worker_role* role) {
  role_ = role;
  pump_.start();
}

void session::leave() {
  pump::guard held = pump_.lock();
  if (!ended_) {
    turn();
    if (records_) records_->flush();
    end({failure_kind::cancelled, "the job ended before this call did"});
  }
  pump_.sleep_until(
      held, [&] { return !link_.has_backlog(); }, steady::now() + farewell_time);
  held.unlock();
  pump_.stop();
}

void session::end(const failure& cause) {
  ended_ = cause;
  calls_.abandon(cause);
  link_.send(local(port::router), leaving{});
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
  if (!held || held->holder == self()) return;
  throw input_error{
      "this ref or handle belongs to a cluster that has been destroyed: make it again after init"};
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

object session::submit(call what) {
  require_own(what.actor);
  require_own(what.arguments);
  const std::string_view label = function_of(what.function).name;
  const pump::guard held = enter();
  if (++submissions_ % submissions_per_turn == 0) turn();
  return calls_.submit(std::move(what), {self(), job_, depth()}, label);
}

object session::put(value encoded) {
  require_own(encoded);
  return objects_.create({std::move(encoded)});
}

void session::cancel(const object& result) {
  require_own(result);
  const pump::guard held = enter();
  if (!result->borrowed)
    calls_.settle(result, failed_with({failure_kind::cancelled, "the call was cancelled"}));
}

bool session::wait(pump::guard& held, function_ref<bool()> done, deadline until) {
  if (pump_.spin_until(held, done)) return true;
  if (steady::now() >= until) return false;
  if (role_) role_->on_blocked(true);
  const bool is_done = pump_.sleep_until(held, done, until);
  if (role_) role_->on_blocked(false);
  return is_done;
}

bool session::await(const object& wanted, deadline until) {
  require_own(wanted);
  pump::guard held = enter();
  objects_.request(wanted);
  return wait(
      held, [&] { return wanted->is_resolved(); }, until);
}

void session::await_some(std::span<const object> objects, std::size_t count, deadline until) {
  for (const object& each : objects) require_own(each);
  pump::guard held = enter();
  const auto resolved = std::make_shared<counting_listener>();
  for (const object& each : objects) objects_.listen(each, resolved);
  wait(
      held, [&] { return resolved->count >= count; }, until);
  for (const object& each : objects) std::erase(each->listeners, resolved);
}

value session::await_answer(const object& reply) {
  pump::guard held = pump_.lock();
  const auto done = [&] { return reply->is_resolved(); };
  if (!pump_.spin_until(held, done)) pump_.sleep_until(held, done, never);
  if (reply->result.failed) throw_failure(failure_in(reply->result.content));
  return reply->result.content;
}

object session::store_blob(std::size_t size, function_ref<void(std::byte*)> fill) {
  const endpoint store = local(port::store);
  object blob = with_objects([&](object_table& objects) { return objects.create_kept(store); });
  fill(store_->writable_at(ask<std::uint64_t>(store, blob_created{.id = blob->id, .size = size})));
  with_objects([&](object_table& objects) { objects.send(store, blob_sealed{blob->id}); });
  return blob;
}

buffer session::load_blob(const object& blob, std::uint64_t size) {
  require_own(blob);
  const auto offset = ask<std::uint64_t>(local(port::store), blob_opened{.id = blob->id, .size = size});
  return store_->opened(blob->id, offset, size);
}

void session::record(const std::string& key, object record) {
  if (!records_) return;
  const pump::guard held = enter();
  objects_.request(record);
  records_->set(key, std::move(record));
}

void session::pass_on_drops() {
  for (const object_id& blob : store_->closed().take()) link_.send(local(port::store), blob_closed{blob});
  calls_.release_dropped();
}

bool session::turn() {
  const bool received = board_.poll();
  const bool fired = link_.fire_timers([this](const frame& due) { on_frame(due); });
  pass_on_drops();
  return received || fired;
}

void session::on_unattended() {
  if (role_) role_->on_slow_call();
}

void session::on_frame(const frame& in) {
  // The news of a death comes through the node, and must not overtake what the dead sent directly.
  if (in.kind == kind_of<gone> && !in.from.is_service()) board_.drain(in.from);
  const std::vector<object> objects = objects_.import(in);
  if (ended_ || (role_ && role_->receive(in, objects))) return;
  if (in.kind == kind_of<job_over>) return end({failure_kind::cancelled, "the job was cancelled"});
  if (records_ && dispatch<records_due>(*records_, in)) return;
  calls_.receive(in, objects);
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
