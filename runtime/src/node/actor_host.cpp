#include "node/actor_host.hpp"

#include <array>
#include <atomic>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>
#include <caf/scoped_execution_unit.hpp>
#include <caf/send.hpp>
#include <mutex>

#include "node/peer_links.hpp"

namespace troupe::detail {
namespace {

/// For the quick services, when the thread that woke them cannot run them.
constexpr std::size_t pool_threads = 2;
/// After this many messages an actor that runs inline moves to the scheduler, and frees its borrowed thread.
constexpr std::size_t inline_messages_max = 256;

thread_local inline_actors* current_inline_actors = nullptr;

caf::message as_message(const frame& in) {
  return caf::make_message(copy_frame(in));
}

class service_outbox final : public outbox {
public:
  service_outbox(router& routes, port at) : router_{routes}, self_{service_at(routes.self(), at)} {}

  endpoint self() const override { return self_; }
  void post(const frame& out) override { router_.route(out); }
  void post_after(std::chrono::milliseconds delay, const frame& out) override {
    caf::delayed_anon_send(actor, delay, copy_frame(out));
  }

  caf::actor actor;

private:
  router& router_;
  endpoint self_;
};

}  // namespace

struct actor_host::state {
  struct slot {
    pace speed = pace::quick;
    std::unique_ptr<service_outbox> out;
    std::unique_ptr<service> machine;
    std::atomic<bool> has_actor = false;
    /// Held while the machine is made, whose constructor may set a timer or prompt an answer.
    std::mutex making;
  };

  explicit state(router& routed_by) : routes{routed_by} {}

  router& routes;
  std::array<slot, endpoint::first_program> slots;
  caf::actor_system_config config;
  std::optional<caf::actor_system> system;
};

actor_host::actor_host(router& routes, const std::filesystem::path& credentials)
    : state_{std::make_unique<state>(routes)} {
  // The default policy, work stealing, polls while idle and is slow to wake.
  state_->config.set("scheduler.policy", caf::atom("sharing"));
  state_->config.set("scheduler.max-threads", pool_threads);
  if (!credentials.empty()) peer_links::configure(state_->config, credentials);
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
    if (const std::lock_guard made{own->making}; !own->machine) return {};
    // A state machine has no way to go on after an exception, and CAF would end it in silence.
    self->set_exception_handler([](caf::scheduled_actor*, std::exception_ptr& thrown) -> caf::error {
      [&]() noexcept { std::rethrow_exception(thrown); }();
      return {};
    });
    return {[own](const frame_bytes& bytes) { own->machine->receive(view_frame(bytes)); }};
  };
  const std::lock_guard until_made{slot.making};
  slot.out->actor =
      speed == pace::quick ? system().spawn(behave, &slot) : system().spawn<caf::detached>(behave, &slot);
  slot.has_actor = true;
  slot.machine = make(*slot.out);
}

void actor_host::deliver(const frame& in) {
  const auto& slot = state_->slots.at(in.to.index);
  if (!slot.has_actor) return;
  if (slot.speed == pace::quick) return inline_actors::send(slot.out->actor, as_message(in));
  caf::anon_send(slot.out->actor, as_message(in));
}

void actor_host::stop() {
  for (const auto& each : state_->slots) {
    if (each.out && each.out->actor) caf::anon_send_exit(each.out->actor, caf::exit_reason::user_shutdown);
  }
  system().await_all_actors_done();
  for (auto& each : state_->slots) each.machine.reset();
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
