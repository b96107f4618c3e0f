#include "callbacks.hpp"

#include <fmt/core.h>

#include "base/thread.hpp"
#include "protocol/wire/failure.hpp"

namespace troupe::detail {

void callback_thread::push(std::function<void()> callback) {
  const std::lock_guard lock{queue_->mutex};
  queue_->callbacks.push_back(std::move(callback));
  queue_->changed.notify_one();
}

void callback_thread::start() {
  const std::lock_guard lock{queue_->mutex};
  if (thread_.joinable() || queue_->stopping) return;
  thread_ = start_thread([shared = queue_] { shared->run(); });
  name_thread(thread_, "troupe-callback");
}

void callback_thread::stop() {
  {
    const std::lock_guard lock{queue_->mutex};
    queue_->stopping = true;
    queue_->changed.notify_one();
  }
  if (!thread_.joinable()) return;
  thread_.get_id() == std::this_thread::get_id() ? thread_.detach() : thread_.join();
}

void callback_thread::queue::run() {
  for (std::unique_lock lock{mutex};; lock.lock()) {
    changed.wait(lock, [&] { return stopping || !callbacks.empty(); });
    if (callbacks.empty()) return;
    const std::function<void()> next = std::move(callbacks.front());
    callbacks.pop_front();
    lock.unlock();
    try {
      next();
    } catch (...) {
      const failure thrown = current_failure({}, {});
      fmt::print(stderr, "troupe: a callback threw {}: {}\n", thrown.type, thrown.message);
    }
  }
}

}  // namespace troupe::detail
