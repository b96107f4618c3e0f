#pragma once

#include <set>

#include "actors/messages/applications.hpp"
#include "cluster.hpp"

namespace troupe::simulation {

struct faults {
  int worker_crashes = 0;
  int lost_nodes = 0;
};

/// How often a run took the rarer paths.
using counts = std::map<std::string, std::uint64_t>;

/// A random program of tasks, streams, actors, placement groups, compiled DAGs, applications and jobs, which
/// checks all that it gets. Every result is a function of the call's seed and inputs, so its caller knows
/// what to expect without running anything.
class random_job final : public workload {
public:
  random_job(world& time, const faults& coming, counts& seen);

  script<> run_program(process& program, const cluster& nodes);
  script<value> run_call(process& worker, served_call& call) override;
  double max_cpus() const override { return max_cpus_; }

private:
  /// A result, and what it must be.
  struct promise {
    object result{};
    std::uint64_t number = 0;
    bool may_be_cancelled = false;
    bool is_from_actor = false;
  };

  /// A call's first argument.
  struct order {
    std::uint64_t seed = 0;
    int nesting = 0;  ///< How many levels of calls it may make.
    bool has_gpu = false;
    object actor{};
    bool has_retries = false;
  };

  struct product {
    std::uint64_t number = 0;
    std::vector<promise> inner{};
    std::string padding{};
    std::uint64_t attempt = 0;  ///< Differs each time that a task runs.
    std::uint64_t input_attempt = 0;
  };

  class running_task;

  promise submit_task(process& from, served_call* within, const order& wanted,
                      const std::vector<promise>& inputs, demand needs = {}, object group = {});
  promise call_actor(process& from, served_call* within, const object& actor,
                     const std::vector<promise>& inputs = {});
  object start_actor(process& from, bool shared, bool always_restarts = false);
  static product sum_of(const order& given, const served_call& call);
  script<value> produce(process& maker, product made, bool is_large);
  script<> check(process& reader, served_call* within, promise promised);
  void excuse(const error& thrown, const promise& promised);

  script<> submit_tasks(process& program, std::vector<promise>& results, object actor);
  script<> run_pipelines(process& program, object actor);
  script<> read_stream(process& program);
  script<> make_deadlock(process& program);

  // In job_serving.cpp.
  script<object> start_deployment(process& program);
  script<> use_deployment(process& program);
  script<> use_application(process& program);
  script<> use_compiled_dag(process& program);
  script<value> mix(process& worker, served_call& call);
  script<value> be_ingress(process& worker, served_call& call);
  // In job_durability.cpp.
  script<> use_durable_actor(process& program);
  script<value> append(process& worker, served_call& call);
  script<> run_loop(process& program);
  script<value> take_turn(process& worker, served_call& call);
  // In job_groups.cpp.
  script<> use_group(process& program);
  /// Runs a task in each bundle and then a method, to their ends. Gives none if too few nodes are left.
  script<std::vector<promise>> call_in_group(process& program, placement_group group, object actor,
                                             double cpus, std::ptrdiff_t nodes_needed, node_id drained);
  /// In job_submitting.cpp.
  script<> submit_program(process& client);

  script<value> compute(process& worker, served_call& call, order given);
  script<value> generate(process& worker, served_call& call, order given);
  value count(process& worker, const served_call& call, const order& given);
  script<value> ask_peer(process& worker, served_call& call, order given);

  world& world_;
  faults faults_;
  counts& seen_;
  double max_cpus_;
  const cluster* cluster_ = nullptr;

  std::uint64_t last_method_ = 0;
  int names_taken_ = 0;
  std::map<endpoint, std::shared_ptr<const version_spec>> served_;  ///< By ingress.
  std::set<std::uint64_t> methods_run_;
  std::map<std::tuple<endpoint, object_id, endpoint>, std::uint64_t>
      latest_method_;                                      ///< By worker, actor and caller.
  std::shared_ptr<std::multimap<node_id, bool>> running_;  ///< Tasks, and whether each has the GPU.
};

}  // namespace troupe::simulation
