#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "reading/batcher.hpp"

namespace troupe::detail::datasets {

struct placed_batch {
  data::batch rows;
  position after;
};

/// A thread that keeps some batches ready.
class prefetcher {
public:
  /// Nothing else may use `batches` while this lives.
  prefetcher(batcher& batches, std::size_t ready_max);
  prefetcher(prefetcher&&) = delete;
  ~prefetcher();

  /// Rethrows the batcher's failure after the batches that came before it.
  std::optional<placed_batch> next();

private:
  void work(batcher& batches);

  const std::size_t ready_max_;
  const object interrupt_ = new_signal();
  std::mutex mutex_;
  std::condition_variable room_;
  std::deque<placed_batch> ready_;
  object arrival_;  ///< What the reader waits for.
  std::exception_ptr failure_;
  bool has_ended_ = false;
  std::thread thread_;
};

}  // namespace troupe::detail::datasets
