#include <cstring>

#include "actors/extension.hpp"
#include "applications/application_manager.hpp"
#include "cluster.hpp"
#include "deployments/controller.hpp"
#include "directory/directory.hpp"
#include "head/job_manager.hpp"
#include "launcher.hpp"
#include "names/registry.hpp"
#include "runner/runner.hpp"
#include "scheduling/placer.hpp"
#include "scheduling/scheduler.hpp"
#include "store/store.hpp"
#include "supervision/supervisor.hpp"

namespace troupe::simulation {

/// Long enough for the head to judge it first.
constexpr auto time_cut_off = 20s;

class node::service_outbox final : public outbox {
public:
  service_outbox(node& home, port at) : home_{home}, self_{service_at(home.id(), at)} {}

  endpoint self() const override { return self_; }
  deadline now() const override { return home_.world_.now(); }
  void post(const frame& out) override { home_.routes_.route(out); }
  void post_after(std::chrono::milliseconds delay, const frame& out) override {
    home_.world_.after(delay, [this, bytes = copy_frame(out)] { post(view_frame(bytes)); });
  }

private:
  node& home_;
  endpoint self_;
};

class node::disk final : public service {
public:
  disk(outbox& out, std::span<std::byte> arena) : out_{out}, arena_{arena} {}

  void receive(const frame& in) override {
    dispatch<spill_wanted, restore_wanted, spilled_chunk_wanted, spill_dropped>(*this, in);
  }
  bool is_idle() const { return files_.empty(); }

  void on(endpoint from, const spill_wanted& message) {
    files_.emplace(message.id, buffer::copy_of(arena_.subspan(message.offset, message.size)));
    out_.send(from, spill_finished{message.id});
  }
  void on(endpoint from, const restore_wanted& message) {
    const buffer& bytes = files_.at(message.id);
    std::memcpy(&arena_[message.offset], bytes.data(), bytes.size());
    out_.send(from, restore_finished{message.id});
  }
  void on(endpoint, const spilled_chunk_wanted& message) {
    post_chunk(out_, message.to,
               {message.id, message.offset, files_.at(message.id).slice(message.offset, message.size)});
  }
  void on(endpoint, const spill_dropped& message) {
    require(files_.erase(message.id) == 1, "only a spilled blob is dropped");
  }

private:
  outbox& out_;
  std::span<std::byte> arena_;
  std::map<object_id, buffer> files_;
};

/// Its connections ignore partitions, as those of a real network may.
class node::connector final : public service {
public:
  connector(outbox& out, node& home) : out_{out}, home_{home} {}

  void receive(const frame& in) override { dispatch<direct_wanted, direct_offered>(*this, in); }
  void on(endpoint from, const direct_wanted& message) {
    out_.send(
        service_at(message.peer.node, port::connector),
        direct_offered{message.peer, {.id = home_.cluster_.sockets.open(), .peer = from, .is_client = true}});
  }
  void on(endpoint from, const direct_offered& message) {
    world& time = home_.world_;
    if (!time.one_in(20)) home_.hand_over(message.to, message.terms);
    if (time.one_in(20)) return;
    time.after(time.about(200us), [&asker = home_.cluster_.at(from.node), message] {
      asker.hand_over(message.terms.peer, {message.terms.id, message.to});
    });
  }

private:
  outbox& out_;
  node& home_;
};

template <class Service, class... Arguments>
void node::add(port at, const char* name, Arguments&&... arguments) {
  slot& made = slots_[static_cast<std::uint32_t>(at)];
  made.name = name;
  made.out = std::make_unique<service_outbox>(*this, at);
  auto machine = std::make_unique<Service>(*made.out, std::forward<Arguments>(arguments)...);
  const auto deliver = [this, &machine = *machine](const frame& in) {
    if (!is_alive_) return;
    machine.receive(in);
    if constexpr (requires { machine.check_invariants(); }) machine.check_invariants();
  };
  made.mailbox = {deliver, world_.about(at == port::spiller ? 500us : 10us)};
  if constexpr (requires { machine->is_idle(); })
    made.is_idle = [&machine = *machine] { return machine.is_idle(); };
  made.machine = std::move(machine);
}

node::node(cluster& whole, const member& self)
    : cluster_{whole},
      world_{whole.time()},
      routes_{self.id,
              {[this](const frame& out) {
                 if (const auto found = slots_.find(out.to.index); found != slots_.end())
                   world_.send(found->second.mailbox, out);
               },
               [this](const frame& out) {
                 if (const auto found = lines_.find(out.to); found != lines_.end())
                   world_.send(found->second.from_node, out);
               },
               [this](const frame& out) { cluster_.send(id(), out); }}},
      arena_(self.store_bytes) {
  add<scheduler>(port::scheduler, "scheduler", self, std::vector<std::string>{"0"});
  add<placer>(port::placer, "placer");
  add<directory>(port::directory, "directory");
  add<store>(port::store, "store", arena(),
             store::tuning{.chunk_bytes = 2048, .chunks_in_flight = 2, .relayed_bytes_min = 6000});
  add<disk>(port::spiller, "disk", arena());
  add<connector>(port::connector, "connector", *this);
  add<runner>(port::runner, "runner", actor_extension().make_queues);
  add<supervisor>(supervisor_port, "supervisor");
  add<controller>(controller_port, "controller");
  add<application_manager>(applications_port, "application manager");
  if (self.head && !whole.database().empty())
    add<job_manager>(port::jobs, "job manager", whole.database(), whole.database().string() + "-code",
                     [](node_id) { return std::string{"user"}; });
  add<fake_launcher>(port::launcher, "launcher", *this);
  add<registry>(port::registry, "registry");
  add<membership_agent>(port::membership_agent, "membership agent", self.head ? self.id : node_id{},
                        static_cast<membership_agent::environment_hooks*>(this));
  if (self.head)
    add<membership>(port::membership, "membership", static_cast<membership::environment_hooks&>(*this));
}

void node::cut(node_id other) {
  cluster_.break_link(*this, cluster_.at(other));
}

/// The network heals, and it learns that it has been given up.
void node::reconnect_to_head() {
  world_.after(time_cut_off, [this] { cluster_.crash(*this); });
}

void node::forget(node_id other) {
  for (const process* each : cluster_.at(other).processes())
    require(!each->may_answer_for_a_name(), "no named actor answers on a node that is declared dead");
}

/// Only some nodes are on the head's machine.
bool node::has_ended(const member& other) {
  return other.pid != 0 && !cluster_.at(other.id).is_alive();
}

node::~node() = default;

process& node::start_process(endpoint self, const job_terms& job) {
  routes_.on_process_started(self);
  line& made = lines_[self];
  made.to_node = {[this](const frame& in) {
                    if (!logs_.receive(in, std::bind_front(&router::route, &routes_))) routes_.route(in);
                  },
                  world_.about(10us)};
  made.from_node = {[this, self](const frame& in) { deliver_to_process(self, in); }, world_.about(10us)};
  made.running = std::make_unique<process>(*this, world_, cluster_.user_code(), self, job);
  return *made.running;
}

void node::deliver_to_process(endpoint to, const frame& in) {
  line& receiver = lines_.at(to);
  if (in.kind == kind_of<gone> && receiver.direct.contains(in.from)) receiver.direct.at(in.from).drain();
  if (receiver.running) receiver.running->receive(in);
}

void node::post_from_process(const frame& out) {
  const auto neighbour = lines_.find(out.to);
  if (neighbour == lines_.end() || out.to == out.from || out.kind == kind_of<watch>) {
    return world_.send(lines_.at(out.from).to_node, out);
  }
  const auto [direct, is_new] = neighbour->second.direct.try_emplace(out.from);
  if (is_new)
    direct->second = {[this, to = out.to](const frame& in) { deliver_to_process(to, in); },
                      world_.about(5us)};
  world_.send(direct->second, out);
}

void node::hand_over(endpoint to, const direct_granted& terms) {
  if (!is_alive_ || !routes_.is_alive(to)) return;
  logs_.add(to, terms, cluster_.sockets.end_of(terms).log);
  routes_.send(service_at(id(), port::router), to, terms);
}

void node::end_process(endpoint which) {
  line& ending = lines_.at(which);
  if (!std::exchange(ending.running, nullptr)) return;
  world_.after(world_.about(200us), [this, which, &ending] {
    ending.to_node.drain();
    logs_.on_process_ended(which, std::bind_front(&router::route, &routes_));
    routes_.tell(port::store, reader_disconnected{which});
    if (which.is_worker()) routes_.send(which, service_at(id(), port::scheduler), gone{"was killed"});
    routes_.on_process_ended(which, "was killed");
  });
}

std::vector<process*> node::processes() const {
  std::vector<process*> living;
  for (const auto& [self, each] : lines_) {
    if (each.running) living.push_back(each.running.get());
  }
  return living;
}

void node::crash() {
  is_alive_ = false;
  for (auto& [self, each] : lines_) each.running.reset();
}

void node::require_idle() const {
  require(logs_.size() == 0, "idle connections are closed");
  for (const auto& [index, each] : slots_) {
    if (each.is_idle && !each.is_idle())
      throw violation{std::string{"expected nothing left in the "} + each.name + " of node " +
                      to_string(id())};
  }
}

}  // namespace troupe::simulation
