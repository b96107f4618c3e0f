#include "node/node.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cmath>
#include <csignal>

#include "calls/extension.hpp"
#include "calls/runner.hpp"
#include "causes/explainer.hpp"
#include "launch/launcher.hpp"
#include "names/registry.hpp"
#include "node/cluster_seat.hpp"
#include "node/hub.hpp"
#include "node/machine.hpp"
#include "objects/directory.hpp"
#include "scheduling/placer.hpp"
#include "scheduling/scheduler.hpp"
#include "store/spiller.hpp"
#include "store/store.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

constexpr double default_store_share = 0.3;
constexpr int gpus_max = 1024;

/// Threads inherit the mask of their creator. This keeps a program's signals away from its private node's.
class signals_blocked {
public:
  signals_blocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  signals_blocked(const signals_blocked&) = delete;
  signals_blocked& operator=(const signals_blocked&) = delete;
  ~signals_blocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
  sigset_t before_{};
};

std::vector<std::string> find_gpus(const node_config& config) {
  const auto given = config.resources.find(gpu_resource);
  if (given != config.resources.end() &&
      (given->second != std::floor(given->second) || given->second > gpus_max)) {
    throw input_error{"a node's GPUs must be a whole number, up to " + std::to_string(gpus_max)};
  }
  const auto count =
      given == config.resources.end() ? std::nullopt : std::optional{static_cast<std::size_t>(given->second)};
  return gpu_names(count, std::getenv("CUDA_VISIBLE_DEVICES"));
}

member describe(const node_config& config, std::size_t gpus) {
  const std::uint64_t memory = usable_memory();
  const auto default_store = static_cast<std::uint64_t>(default_store_share * static_cast<double>(memory));
  member self{.id = random_node_id(),
              .head = !config.cluster || !config.cluster->join,
              .cpus = config.cpus ? *config.cpus : usable_cpus(),
              .resources = config.resources,
              .store_bytes = config.store_bytes > 0 ? config.store_bytes : default_store,
              .machine = machine_identity(),
              .pid = getpid(),
              .host = host_name()};
  self.resources.emplace(memory_resource, memory - std::min(memory, self.store_bytes));
  if (gpus > 0) self.resources.emplace(gpu_resource, gpus);
  return self;
}

}  // namespace

class node::parts {
public:
  explicit parts(const node_config& config)
      : gpus{find_gpus(config)},
        self{describe(config, gpus.size())},
        store_memory_{shared_memory("troupe-store", self.store_bytes)},
        store_mapping_{store_memory_, mapping::access::write},
        router_{self.id,
                {[this](const frame& out) { actors_.deliver(out); },
                 [this](const frame& out) { hub_.deliver(out); },
                 [this](const frame& out) {
                   if (seat) seat->deliver(out);
                 },
                 [this](node_id node, bool is_congested) { hub_.set_congested(node, is_congested); }}},
        hub_{router_, store_memory_},
        actors_{router_, config.cluster ? config.cluster->credentials : ""} {}

  ~parts() {
    if (is_started_) {
      router_.tell(port::warden, names_frozen{});
      router_.tell(port::launcher, node_stopping{});
      hub_.wait_until_all_ended();
    }
    hub_.stop();
    if (seat) seat->leave();
    actors_.stop();
    seat.reset();
  }

  void start(const node_config& config) {
    add_services(config);
    if (config.cluster) {
      seat.emplace(*config.cluster, self, router_, actors_).start();
    } else {
      actors_.add(port::registry, actor_host::pace::quick,
                  [](outbox& out) { return std::make_unique<registry>(out); });
      actors_.add(port::warden, actor_host::pace::quick,
                  [&](outbox& out) { return std::make_unique<warden>(out, self.id, nullptr); });
    }
    hub_.start();
    is_started_ = true;
    if (seat) seat->join();
  }

  std::vector<std::string> gpus;
  member self;
  std::optional<cluster_seat> seat;

private:
  void add_services(const node_config& config) {
    using enum actor_host::pace;
    actors_.add(port::scheduler, quick,
                [&](outbox& out) { return std::make_unique<scheduler>(out, self, gpus); });
    actors_.add(port::placer, quick, [](outbox& out) { return std::make_unique<placer>(out); });
    actors_.add(port::directory, quick,
                [&](outbox& out) { return std::make_unique<directory>(out, self.store_bytes); });
    actors_.add(port::store, quick, [&](outbox& out) {
      return std::make_unique<store>(out, store_mapping_.bytes(), store::tuning{});
    });
    actors_.add(port::spiller, blocking, [&](outbox& out) {
      return std::make_unique<spiller>(out, store_mapping_.bytes(), config.spill_folder);
    });
    actors_.add(port::runner, quick,
                [&](outbox& out) { return std::make_unique<runner>(out, config.cluster.has_value()); });
    actors_.add(port::explainer, quick, [](outbox& out) { return std::make_unique<explainer>(out); });
    for (const port each : {port::supervisor, port::controller, port::applications}) {
      if (installed_actors.make_service)
        actors_.add(each, quick, std::bind_front(installed_actors.make_service, each));
    }
    actors_.add(port::launcher, blocking, [&](outbox& out) {
      return std::make_unique<launcher>(out, hub_, config.cluster ? config.cluster->folder : "",
                                        config.memory_limit);
    });
  }

  descriptor store_memory_;
  mapping store_mapping_;
  router router_;
  hub hub_;
  actor_host actors_;
  bool is_started_ = false;
};

node::node(const node_config& config) {
  const signals_blocked while_threads_start;
  parts_ = std::make_unique<parts>(config);
  parts_->start(config);
}

node::~node() = default;

node_id node::id() const {
  return parts_->self.id;
}

std::string node::listening_at() const {
  return parts_->self.address;
}

const descriptor& node::ending() const {
  return parts_->seat->ending();
}

bool node::may_start_anew() const {
  return parts_->seat->may_start_anew();
}

void node::stop_cluster() {
  parts_->seat->stop_cluster();
}

}  // namespace troupe::detail
