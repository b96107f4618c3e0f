#pragma once

#include <exception>
#include <mutex>
#include <optional>

#include "troupe/data/batch.hpp"
#include "troupe/detail/call.hpp"

namespace troupe::detail::datasets {

/// The blocks of one reading, epoch by epoch, from a run in this process or from a split coordinator.
class feed {
public:
  struct identity {
    std::uint64_t fingerprint;
    std::uint64_t seed;
    std::optional<std::int64_t> epochs;  ///< None means for ever.
    std::int64_t parquet_bytes;
    int shard = -1;
  };

  feed() = default;
  feed(feed&&) = delete;
  virtual ~feed() = default;

  virtual identity identify() const = 0;

  /// Throws `input_error` if this epoch or a later one has been opened before.
  void open_epoch(std::int64_t epoch, std::int64_t skipped_blocks);

  /// Waits for the next block of the open epoch, which may be empty, or until `interrupt` is ready. Any other
  /// failure ends the reading, and is thrown again by later calls.
  std::optional<data::batch> next_block(std::int64_t epoch, const object& interrupt);

  void leave_epoch(std::int64_t epoch) noexcept;

private:
  /// Blocks are asked for in order, but not from the first if some are skipped.
  virtual std::optional<data::batch> fetch(std::int64_t epoch, std::int64_t block,
                                           const object& interrupt) = 0;
  /// Prepares to make a lost block again. Returns false if that is impossible.
  virtual bool start_over() = 0;
  /// Cancels the rest of the epoch, or of the whole run if `is_last`.
  virtual void leave(std::int64_t epoch, bool is_last) noexcept = 0;

  std::optional<data::batch> fetch_despite_losses(std::int64_t epoch, std::int64_t block,
                                                  const object& interrupt);

  std::mutex mutex_;
  std::int64_t open_epoch_ = -1;
  std::int64_t next_block_ = 0;
  bool is_left_ = true;
  std::exception_ptr failure_;
};

}  // namespace troupe::detail::datasets
