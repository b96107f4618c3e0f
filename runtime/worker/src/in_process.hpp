#pragma once

#include <future>
#include <list>
#include <thread>

#include "core/calls/extension.hpp"
#include "services/launch/environment.hpp"
#include "session.hpp"

namespace troupe::detail {

/// Runs a private node's workers on threads of the program, each with a session of its own.
class in_process_workers {
public:
  explicit in_process_workers(queue_factory make_queues) : make_queues_{make_queues} {}
  in_process_workers(in_process_workers&&) = delete;
  /// Destroy the node first. A thread that is still in user code some seconds later is left running.
  ~in_process_workers();

  void start(const worker_orders& orders);

private:
  struct running {
    std::thread thread;
    std::future<void> ended;
  };

  queue_factory make_queues_;
  std::list<running> threads_;
};

/// The session of the worker that runs on this thread, or on the thread that started it. Otherwise null.
std::shared_ptr<session> session_of_worker_thread();

}  // namespace troupe::detail
