#include "reading/prefetcher.hpp"

#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

void raise(const object& signal) noexcept {
  try {
    if (signal) cancel_call(signal);
  } catch (const error&) {
    // The job has ended, and with it every wait.
  }
}

}  // namespace

prefetcher::prefetcher(batcher& batches, std::size_t ready_max)
    : ready_max_{ready_max}, thread_{[this, &batches] { work(batches); }} {}

prefetcher::~prefetcher() {
  {
    const std::scoped_lock lock{mutex_};
    has_ended_ = true;
  }
  room_.notify_one();
  raise(interrupt_);
  thread_.join();
}

void prefetcher::work(batcher& batches) {
  for (bool goes_on = true; goes_on;) {
    std::optional<data::batch> rows;
    std::exception_ptr failure;
    try {
      rows = batches.next(interrupt_);
    } catch (...) {
      failure = std::current_exception();
    }
    std::unique_lock lock{mutex_};
    if (rows) ready_.push_back({std::move(*rows), batches.where()});
    failure_ = failure;
    has_ended_ = has_ended_ || !rows;
    raise(std::exchange(arrival_, {}));
    room_.wait(lock, [&] { return has_ended_ || ready_.size() < ready_max_; });
    goes_on = !has_ended_;
  }
}

std::optional<placed_batch> prefetcher::next() {
  std::unique_lock lock{mutex_};
  while (ready_.empty() && !has_ended_) {
    const object arrival = arrival_ = new_signal();
    lock.unlock();
    wait_for({&arrival, 1}, 1);
    lock.lock();
  }
  if (ready_.empty()) {
    if (failure_) std::rethrow_exception(failure_);
    return std::nullopt;
  }
  placed_batch first = std::move(ready_.front());
  ready_.pop_front();
  room_.notify_one();
  return first;
}

}  // namespace troupe::detail::datasets
