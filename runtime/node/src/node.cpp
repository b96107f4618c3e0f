#include "node/node.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cmath>
#include <csignal>

#include "base/machine/machine.hpp"
#include "local_gateway.hpp"
#include "node/actor_host.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

constexpr double default_store_share = 0.3;
constexpr int gpus_max = 1024;

/// Blocks signals while a private node starts. Its threads inherit the mask, and so get no program's signals.
class signals_blocked {
public:
  signals_blocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  signals_blocked(signals_blocked&&) = delete;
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
                 [this](const frame& out) { gateway_.deliver(out); },
                 [this](const frame& out) {
                   if (cluster) cluster->deliver(out);
                 },
                 [this](node_id node, bool is_congested) { gateway_.set_congested(node, is_congested); }}},
        gateway_{router_, store_memory_},
        actors_{router_, config.cluster ? config.cluster->set_up_network : nullptr} {}

  ~parts() {
    if (is_started_) {
      router_.tell(port::membership_agent, names_frozen{});
      router_.tell(port::launcher, node_stopping{});
      gateway_.wait_until_all_ended();
    }
    gateway_.stop();
    if (cluster) cluster->leave();
    actors_.stop();
    cluster.reset();
  }

  void start(const node_config& config) {
    add_node_services(actors_, {self, gpus, store_mapping_.bytes(), config.spill_folder, gateway_,
                                config.cluster ? std::optional{config.cluster->folder} : std::nullopt,
                                config.memory_limit, config.extended, config.start_worker_thread});
    if (config.cluster) cluster = config.cluster->make_part(config, self, router_, actors_);
    if (cluster) cluster->start(gateway_);
    gateway_.start();
    is_started_ = true;
    if (cluster) cluster->join();
  }

  std::vector<std::string> gpus;
  member self;
  std::unique_ptr<cluster_part> cluster;

private:
  descriptor store_memory_;
  mapping store_mapping_;
  router router_;
  local_gateway gateway_;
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

cluster_part& node::cluster() const {
  return *parts_->cluster;
}

}  // namespace troupe::detail
