#include "node/actor_host.hpp"

#include <fmt/core.h>
#include <array>
#include <atomic>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>
#include <caf/scoped_execution_unit.hpp>
#include <caf/send.hpp>
#include <mutex>

#include "protocol/messages/launch.hpp"
#include "protocol/messages/scheduling.hpp"
#include "protocol/messages/store.hpp"
#include "service_timers.hpp"

namespace troupe::detail {
namespace {

/// The pool runs a quick service when the thread that woke the service cannot.
constexpr std::size_t pool_threads = 2;
/// After this many messages an actor that runs inline moves to the scheduler, and frees its borrowed thread.
constexpr std::size_t inline_messages_max = 256;

thread_local inline_actors* current_inline_actors = nullptr;

caf::message as_message(const frame& in) {
  return caf::make_message(copy_frame(in));
}

using wake_atom = caf::atom_constant<caf::atom("wake")>;

struct any_request {
  object_id reply{};
};

object_id reply_in(const frame& in) try {
  return unpack<any_request>(in, std::vector<object>(in.objects.size())).reply;
} catch (const std::exception&) {
  return {};
}

/// An exception fails the request, or else ends the sending process, which would otherwise wait for ever. The
/// node and the other jobs go on.
void receive_safely(service& machine, outbox& out, const frame& in) try {
  machine.receive(in);
} catch (const std::exception& cause) {
  const std::string problem =
      fmt::format("node {} could not handle {} from {}: {}", to_string(out.self().node), name_of(in.kind),
                  to_string(in.from), cause.what());
  std::fputs(("troupe: " + problem + "\n").c_str(), stderr);
  if (const object_id reply = reply_in(in)) return refuse(out, reply, {failure_kind::other, problem});
  if (in.from.is_service() || in.kind == kind_of<gone>) return;
  if (in.from.is_worker()) return out.send(service_at(in.from.node, port::launcher), worker_killed{in.from});
  out.send(in.from, notice{problem});
  out.send(in.from, job_over{});
}

class service_outbox final : public outbox {
public:
  service_outbox(router& routes, port at) : router_{routes}, self_{service_at(routes.self(), at)} {}

  endpoint self() const override { return self_; }
  void post(const frame& out) override { router_.route(out); }
  void post_after(std::chrono::milliseconds delay, const frame& out) override { timers.add(delay, out); }
  deadline now() const override { return timers.now(); }
  deadline machine_time() const override { return steady::now(); }

  caf::actor actor;
  service_timers timers{
      [this](std::chrono::milliseconds delay) { caf::delayed_anon_send(actor, delay, wake_atom::value); }};

private:
  router& router_;
  endpoint self_;
};

}  // namespace

struct actor_host::state {
  struct slot {
    void take(const frame& in) {
      const std::lock_guard lock{running};
      if (machine) receive_safely(*machine, *out, in);
    }

    pace speed = pace::quick;
    std::unique_ptr<service_outbox> out;
    std::unique_ptr<service> machine;
    std::atomic<bool> has_actor = false;
    /// Held while the service runs. That includes its constructor, which may set a timer or prompt an answer.
    std::mutex running;
  };

  explicit state(router& routed_by) : routes{routed_by} {}

  router& routes;
  std::array<slot, endpoint::first_program> slots;
  caf::actor_system_config config;
  std::optional<caf::actor_system> system;
};

actor_host::actor_host(router& routes, const network_setup& set_up_network)
    : state_{std::make_unique<state>(routes)} {
  // The default policy, work stealing, polls while idle and is slow to wake.
  state_->config.set("scheduler.policy", caf::atom("sharing"));
  state_->config.set("scheduler.max-threads", pool_threads);
  if (set_up_network) set_up_network(state_->config);
  state_->system.emplace(state_->config);
}

actor_host::~actor_host() {
  stop();
  for (auto& each : state_->slots) each.out.reset();
}

void actor_host::add(port at, pace speed, const factory& make) {
  auto& slot = state_->slots.at(static_cast<std::size_t>(at));
  slot.speed = speed;
  slot.out = std::make_unique<service_outbox>(state_->routes, at);
  // CAF dereferences a null pointer when it spawns a function that has no arguments.
  const auto behave = [](caf::event_based_actor* self, state::slot* own) -> caf::behavior {
    if (const std::lock_guard made{own->running}; !own->machine) return {};
    // Terminate if even the refusal throws. CAF would silently end the actor, and the node would lack it.
    self->set_exception_handler([](caf::scheduled_actor*, std::exception_ptr& thrown) -> caf::error {
      [&]() noexcept { std::rethrow_exception(thrown); }();
      return {};
    });
    return {[own](const frame_bytes& bytes) { own->take(view_frame(bytes)); },
            [own](wake_atom) {
              const std::lock_guard lock{own->running};
              for (const frame_bytes& each : own->out->timers.take_due())
                receive_safely(*own->machine, *own->out, view_frame(each));
            }};
  };
  const std::lock_guard until_made{slot.running};
  slot.out->actor =
      speed == pace::quick ? system().spawn(behave, &slot) : system().spawn<caf::detached>(behave, &slot);
  slot.has_actor = true;
  slot.machine = make(*slot.out);
}

void actor_host::deliver(const frame& in) {
  auto& slot = state_->slots.at(in.to.index);
  if (!slot.has_actor) return;
  // Chunks keep no order, so they can skip the mailbox, and the copy that it needs.
  if (in.kind == kind_of<chunk>) return slot.take(in);
  if (slot.speed == pace::quick) return inline_actors::send(slot.out->actor, as_message(in));
  caf::anon_send(slot.out->actor, as_message(in));
}

void actor_host::stop() {
  for (const auto& each : state_->slots) {
    if (each.out && each.out->actor) caf::anon_send_exit(each.out->actor, caf::exit_reason::user_shutdown);
  }
  system().await_all_actors_done();
  for (auto& each : state_->slots) {
    const std::lock_guard lock{each.running};
    each.machine.reset();
  }
}

caf::actor_system& actor_host::system() {
  return *state_->system;
}

/// CAF hands an actor that has become runnable to the sender's execution unit, if the sender names one.
class inline_actors::unit final : public caf::execution_unit {
public:
  unit(caf::actor_system& system, inline_actors& owner) : execution_unit{&system}, owner_{owner} {}
  void exec_later(caf::resumable* actor) override { owner_.woken_.emplace_back(actor, system_); }

private:
  inline_actors& owner_;
};

inline_actors::inline_actors() {
  invariant(!current_inline_actors, "inline actors do not nest");
  current_inline_actors = this;
}

inline_actors::~inline_actors() {
  run();
  current_inline_actors = nullptr;
}

void inline_actors::send(const caf::actor& to, caf::message content) {
  if (!current_inline_actors)
    return to->enqueue(nullptr, caf::make_message_id(), std::move(content), nullptr);
  unit here{to->home_system(), *current_inline_actors};
  to->enqueue(nullptr, caf::make_message_id(), std::move(content), &here);
}

void inline_actors::run() {
  for (std::size_t i = 0; i < woken_.size(); ++i) {
    const auto [actor, system] = woken_[i];
    caf::scoped_execution_unit context{system};
    if (actor->resume(&context, inline_messages_max) == caf::resumable::resume_later) {
      system->scheduler().enqueue(actor);
    } else {
      intrusive_ptr_release(actor);
    }
  }
  woken_.clear();
}

}  // namespace troupe::detail
