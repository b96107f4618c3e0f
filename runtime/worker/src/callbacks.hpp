#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

namespace troupe::detail {

/// Runs user callbacks in order on its own thread, so that they never hold the session's lock or delay it.
class callback_thread {
public:
  callback_thread() = default;
  callback_thread(callback_thread&&) = delete;
  ~callback_thread() { stop(); }

  /// Idempotent. Throws if no thread can be started, so call it where the error can be reported.
  void start();
  /// The callback waits if the thread has not been started.
  void push(std::function<void()> callback);
  /// Waits for the queued callbacks to run, unless a callback is the caller.
  void stop();

private:
  /// The thread shares ownership of the queue, in case a callback destroys the cluster.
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
