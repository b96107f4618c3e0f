#pragma once

#include "blob_client.hpp"
#include "call_client.hpp"
#include "job_reporter.hpp"
#include "library_sharing.hpp"
#include "program_output.hpp"
#include "stacks.hpp"

namespace troupe::detail {

/// One process's part in a job. It owns the components below, and dispatches each frame to one of them.
class session final : public session_core {
public:
  /// A program leaves `job.program` empty, since it is the job's program itself.
  session(admission granted, job_terms job, bool has_head, queue_factory actor_queues);
  ~session() override;

  /// A worker passes its role, which must outlive the session.
  void start(worker_role* worker = nullptr);
  /// Fails all that is pending and tells the node. Later calls throw.
  void leave();
  /// The part of `leave` that waits for nothing. Call it under the lock.
  void end(const failure& cause);

  void with_caller(function_ref<void(caller&)> use) override;
  call_origin origin_here() override;
  bool await_answer(const object& reply, deadline until) override { return waits.await_answer(reply, until); }

  job_reporter reports;
  call_client client;
  waiter waits{*this, reports};
  blob_client blobs;
  std::atomic<endpoint> cache{};  ///< None until it is needed, and after it has refused.
  /// Called under the lock with the frames that the worker role did not take. Each returns true to take one.
  std::vector<std::function<bool(const frame&, const std::vector<object>&)>> subscribers;

private:
  void stop_threads();
  void handle(const frame& in);
  bool on_program_frame(const frame& in);

  void pass_on_drops() override;
  std::size_t turn() override;
  deadline next_timer() const override { return link.next_timer(); }
  bool has_direct_connections() const override { return link.has_connections(); }
  std::uint64_t graphs_received() const override { return client.calls.graphs_received(); }
  void on_unattended() override;
  void on_control_tick() override;
  void on_frame(const frame& in) override;
  endpoint on_greeting(const greeting& said, const descriptor& socket) override;
  void on_hangup(endpoint peer) override;
  void on_readable(int fd) override { link.on_readable(fd); }
  void before_sleep() override { link.flush_connections(); }

  program_output output_{*this};
  stack_reporter stacks_{*this};
  library_server libraries_{*this};
  std::size_t frames_ = 0;
};

/// Throws `input_error` if the program has not called `init`, or has destroyed its cluster.
std::shared_ptr<session> current_session();
std::shared_ptr<session> current_session_if_any();
void set_current_session(std::shared_ptr<session> active);

}  // namespace troupe::detail
