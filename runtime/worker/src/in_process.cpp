#include "in_process.hpp"

#include <fmt/core.h>

#include "base/thread.hpp"
#include "worker.hpp"

namespace troupe::detail {
namespace {

constexpr auto joining_time_max = 2s;

struct worker_sessions {
  std::atomic<int> last_number = 0;
  std::mutex mutex;
  std::map<int, std::weak_ptr<session>> by_number;
};

worker_sessions& sessions_of_threads() {
  static auto* const only = new worker_sessions;
  return *only;
}

void serve_on_this_thread(const worker_orders& orders, admission granted, queue_factory make_queues) try {
  worker_sessions& all = sessions_of_threads();
  const int number = ++all.last_number;
  become_worker_thread(number);
  unblock_signals();
  const auto own = std::make_shared<session>(std::move(granted), orders.job, false, make_queues);
  std::unique_lock lock{all.mutex};
  all.by_number.emplace(number, own);
  lock.unlock();
  worker{*own, worker::home::thread}.serve(orders.launched_ns);
  lock.lock();
  all.by_number.erase(number);
} catch (const error& cause) {
  // The node sees the closed channel, and fails the call that the worker was for.
  fmt::print(stderr, "troupe: a worker did not start: {}\n", cause.what());
}

}  // namespace

in_process_workers::~in_process_workers() {
  const deadline until = steady::now() + joining_time_max;
  for (running& each : threads_) {
    if (each.ended.wait_until(until) == std::future_status::ready) {
      each.thread.join();
      continue;
    }
    fmt::print(stderr,
               "troupe: a call is still running in this process: poll troupe::is_cancelled() in it\n");
    each.thread.detach();
  }
}

void in_process_workers::start(const worker_orders& orders) {
  threads_.remove_if([](running& each) {
    return each.ended.wait_for(0s) == std::future_status::ready && (each.thread.join(), true);
  });
  // The greeting comes first, so that the launcher gets to hear of a failure.
  std::promise<void> ending;
  std::future<void> ended = ending.get_future();
  threads_.push_back({start_thread([orders, granted = greet_node(orders.self.node, orders.self),
                                    make_queues = make_queues_, ending = std::move(ending)]() mutable {
                        serve_on_this_thread(orders, std::move(granted), make_queues);
                        ending.set_value();
                      }),
                      std::move(ended)});
}

std::shared_ptr<session> session_of_worker_thread() {
  worker_sessions& all = sessions_of_threads();
  if (all.last_number == 0 || worker_of_this_thread() == 0) return nullptr;
  const std::lock_guard lock{all.mutex};
  const auto found = all.by_number.find(worker_of_this_thread());
  return found == all.by_number.end() ? nullptr : found->second.lock();
}

}  // namespace troupe::detail
