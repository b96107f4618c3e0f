#pragma once

#include <list>

#include "actors/extension.hpp"
#include "core/calls/callee.hpp"
#include "core/compiled_dags/compiled_dag_table.hpp"
#include "core/compiled_dags/stage_table.hpp"
#include "core/waits/wait_list.hpp"
#include "protocol/transport/direct_paths.hpp"
#include "script.hpp"
#include "world.hpp"

namespace troupe::simulation {

class node;
class process;

/// The user's side of a run.
class workload {
public:
  virtual script<value> run_call(process& worker, served_call& call) = 0;
  virtual double max_cpus() const = 0;

protected:
  ~workload() = default;
};

/// A program or a worker, with the real object table, caller, callee and wait list. It stands in for the
/// session around them, with scripts for threads. `within` is the call that a script runs, or null in the
/// program.
class process final : public outbox {
public:
  process(node& home, world& time, workload& user_code, endpoint self, const job_terms& job);

  endpoint self() const override { return self_; }
  deadline now() const override { return world_.now(); }
  void post(const frame& out) override;
  void post_after(std::chrono::milliseconds delay, const frame& out) override;

  void receive(const frame& in);
  void run(script<> thread);
  void serve();
  /// The process dies in the middle of whatever makes it send that many more frames.
  void crash_after(int frames) { frames_left_ = frames; }
  bool is_finished() const { return threads_.empty(); }

  bool may_answer_for_a_name() const {
    return callee_.fencing_lease_until() != never && now() < callee_.fencing_lease_until();
  }

  const job_terms& job() const { return job_; }
  object_table& objects() { return objects_; }
  caller& calls() { return calls_; }
  callee& served() { return callee_; }
  compiled_dag_table& compiled_dags() { return compiled_dags_; }

  /// Is shown each frame first, and says whether it has taken it.
  std::function<bool(const frame&, const std::vector<object>&)> subscriber;

  value durable_state = pack(std::vector<std::uint64_t>{});  ///< Of this worker's actor, if that is durable.
  bool has_returned_graph = false;                           ///< A call sets it as it returns.

  object submit(served_call* within, call what, std::unique_ptr<item_slots> items = {});
  template <class Request>
  object request(endpoint service, Request question) {
    object reply = objects_.expect(service);
    question.reply = reply->id;
    objects_.send(service, question);
    return reply;
  }

  auto until(std::function<bool()> done) { return suspension{*this, std::move(done)}; }
  script<> sleep(duration time);
  /// Like `ref::get`, but leaves the value encoded.
  script<value> get(served_call* within, object wanted);
  script<value> open(value stored);
  /// Moves a value of any size into the store.
  script<value> store(value encoded);
  script<> yield(served_call& call, value item);

private:
  struct suspension {
    bool await_ready() const { return done(); }
    void await_suspend(std::coroutine_handle<> thread) {
      owner.suspended_.emplace_back(std::move(done), thread);
    }
    void await_resume() const {}

    process& owner;
    std::function<bool()> done;
  };

  void after(duration delay, std::function<void()> action);
  void handle(const frame& in);
  void settle();
  script<> answer(callee::running_call call);
  script<value> await(served_call* within, object wanted);
  void set_blocked(bool blocked);

  node& home_;
  world& world_;
  workload& user_code_;
  const endpoint self_;
  const job_terms job_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();  ///< Timers hold it weakly.
  std::optional<int> frames_left_;

  direct_paths paths_;
  object_table objects_{*this};
  caller calls_{objects_, actor_extension().make_queues};
  callee callee_{calls_};
  wait_list waits_{calls_, &callee_};
  compiled_dag_table compiled_dags_{calls_};
  stage_table stages_{callee_, calls_, job_.program};
  std::list<std::pair<std::function<bool()>, std::coroutine_handle<>>> suspended_;
  std::list<script<>> threads_;
  int blocked_threads_ = 0;
  bool is_retired_ = false;
  bool is_released_ = false;
};

}  // namespace troupe::simulation
