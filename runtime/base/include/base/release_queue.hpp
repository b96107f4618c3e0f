#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "base/fork.hpp"

namespace troupe::detail {

/// A queue in which destructors leave work for the queue's owner. They may run on any thread, under any lock
/// and after the owner is gone, so they cannot do the work themselves.
template <class Item>
class release_queue {
public:
  /// `on_first` is called, under the queue's lock, when an item enters an empty queue.
  explicit release_queue(std::function<void()> on_first) : on_first_{std::move(on_first)} {}

  void push(Item item) {
    if (is_forked()) return;
    const std::lock_guard lock{mutex_};
    if (closed_) return;
    items_.push_back(std::move(item));
    if (!filled_.exchange(true, std::memory_order_relaxed) && on_first_) on_first_();
  }

  std::vector<Item> take() {
    if (!filled_.load(std::memory_order_relaxed)) return {};
    const std::lock_guard lock{mutex_};
    filled_.store(false, std::memory_order_relaxed);
    return std::exchange(items_, {});
  }

  /// Later items are discarded.
  void close() {
    const std::lock_guard lock{mutex_};
    closed_ = true;
  }

private:
  std::mutex mutex_;
  std::function<void()> on_first_;
  std::vector<Item> items_;
  std::atomic<bool> filled_ = false;
  bool closed_ = false;
};

}  // namespace troupe::detail
