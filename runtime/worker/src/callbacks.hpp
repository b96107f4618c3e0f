#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

namespace troupe::detail {

/// Runs users' callbacks in order on a thread of its own, so that none runs under the
/// session's lock or holds up its messages.
class callback_thread {
public:
  callback_thread() = default;
  callback_thread(const callback_thread&) = delete;
  callback_thread& operator=(const callback_thread&) = delete;
  ~callback_thread() { stop(); }

  /// Does nothing the second time. Throws if there is no thread to be had, so call it where that can be told.
  void start();
  /// The callback waits if the thread has not been started.
  void push(std::function<void()> callback);
  /// Runs those that are queued, unless it is one of them that calls.
  void stop();

private:
  /// The thread shares it, in case a callback destroys the cluster.
  struct queue {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::function<void()>> callbacks;
    bool stopping = false;

    void run();
  };

  std::shared_ptr<queue> queue_ = std::make_shared<queue>();
  std::thread thread_;
};

}  // namespace troupe::detail
