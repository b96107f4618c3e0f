#include "node/node.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <csignal>

#include "calls/extension.hpp"
#include "calls/runner.hpp"
#include "head/job_keeper.hpp"
#include "head/membership.hpp"
#include "head/relay.hpp"
#include "launch/launcher.hpp"
#include "node/actor_host.hpp"
#include "node/console.hpp"
#include "node/hub.hpp"
#include "node/machine.hpp"
#include "node/peer_links.hpp"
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
              .pid = getpid()};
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
        spill_folder_{config.spill_folder},
        store_memory_{shared_memory("troupe-store", self.store_bytes)},
        store_mapping_{store_memory_, mapping::access::write},
        router_{self.id,
                {[this](const frame& out) { actors_.deliver(out); },
                 [this](const frame& out) { hub_.deliver(out); },
                 [this](const frame& out) { links_ ? links_->deliver(out) : void(); }}},
        hub_{router_, store_memory_},
        actors_{router_, config.cluster ? config.cluster->credentials : ""} {}

  ~parts() {
    if (has_launcher_) {
      router_.tell(port::launcher, node_stopping{});
      hub_.wait_until_all_ended();
    }
    hub_.stop();
    if (links_) links_->stop();
    actors_.stop();
  }

  void start_private() {
    add_services({}, {});
    hub_.start();
  }

  void start_in(const cluster_config& cluster) {
    links_.emplace(actors_.system(), router_, [this, on_head_lost = cluster.on_head_lost](node_id lost) {
      if (lost == head_node_) on_head_lost();
    });
    head_node_ = cluster.join ? links_->dial(*cluster.join) : self.id;
    add_services(service_at(head_node_, port::jobs), cluster.folder);
    console* requests = nullptr;
    actors_.add(port::console, actor_host::pace::quick, [&](outbox& out) {
      auto made = std::make_unique<console>(out, cluster.join.value_or(cluster.listen));
      requests = made.get();
      return made;
    });
    if (self.head) add_head_services(cluster.database);
    hub_.start();

    listening_at = address{cluster.listen.host, links_->listen(cluster.listen)}.as_seen_from_outside();
    self.address = to_string(listening_at);
    join(*requests);
  }

  std::vector<std::string> gpus;
  member self;
  address listening_at;

private:
  void add_services(endpoint head, const std::filesystem::path& folder) {
    using enum actor_host::pace;
    actors_.add(port::scheduler, quick,
                [&](outbox& out) { return std::make_unique<scheduler>(out, self, gpus); });
    actors_.add(port::placer, quick, [](outbox& out) { return std::make_unique<placer>(out); });
    actors_.add(port::directory, quick, [](outbox& out) { return std::make_unique<directory>(out); });
    actors_.add(port::store, quick, [&](outbox& out) {
      return std::make_unique<store>(out, store_mapping_.bytes(), store::tuning{});
    });
    actors_.add(port::spiller, blocking, [&](outbox& out) {
      return std::make_unique<spiller>(out, store_mapping_.bytes(), spill_folder_);
    });
    actors_.add(port::runner, quick, [](outbox& out) { return std::make_unique<runner>(out); });
    for (const port each : {port::supervisor, port::controller, port::applications}) {
      if (installed_actors.make_service && (each != port::applications || self.head))
        actors_.add(each, quick, std::bind_front(installed_actors.make_service, each));
    }
    actors_.add(port::launcher, blocking,
                [&](outbox& out) { return std::make_unique<launcher>(out, hub_, head, folder); });
    has_launcher_ = true;
  }

  void add_head_services(const std::filesystem::path& database) {
    using enum actor_host::pace;
    actors_.add(port::membership, quick, [](outbox& out) { return std::make_unique<membership>(out); });
    actors_.add(port::relay, quick, [](outbox& out) { return std::make_unique<relay>(out); });
    actors_.add(port::jobs, blocking,
                [&](outbox& out) { return std::make_unique<job_keeper>(out, database); });
  }

  /// Links come first and the announcement last, so a node that hears of this one can already reach it.
  void join(console& requests) {
    const endpoint head = service_at(head_node_, port::membership);
    for (const member& earlier : requests.ask<std::vector<member>>(head, join_wanted{.self = self})) {
      if (earlier.id == head_node_) continue;
      try {
        links_->dial(address::parse(earlier.address));
      } catch (const error&) {
        // One that has just died is no reason to stay out.
        if (requests.ask<bool>(head, member_queried{.node = earlier.id})) throw;
      }
    }
    requests.ask<std::monostate>(head, join_finished{});
  }

  std::filesystem::path spill_folder_;
  descriptor store_memory_;
  mapping store_mapping_;
  router router_;
  hub hub_;
  actor_host actors_;
  std::optional<peer_links> links_;
  std::atomic<node_id> head_node_{};
  bool has_launcher_ = false;
};

node::node(const node_config& config) {
  const signals_blocked while_threads_start;
  parts_ = std::make_unique<parts>(config);
  if (config.cluster) {
    parts_->start_in(*config.cluster);
  } else {
    parts_->start_private();
  }
}

node::~node() = default;

node_id node::id() const {
  return parts_->self.id;
}

address node::listening_at() const {
  return parts_->listening_at;
}

}  // namespace troupe::detail
