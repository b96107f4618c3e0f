#pragma once

#include <algorithm>
#include <deque>
#include <span>
#include <utility>

#include "protocol/wire/frame.hpp"

namespace troupe::detail {

/// Batches of frames that wait to be sent, and leave in pieces.
class batch_queue {
public:
  std::size_t bytes() const { return bytes_; }

  void push(frame_bytes batch) {
    bytes_ += batch.size();
    if (!batch.empty()) batches_.push_back(std::move(batch));
  }

  /// The queue must not be empty. A batch that fits is not copied.
  frame_bytes take(std::size_t bytes_max) {
    frame_bytes& first = batches_.front();
    const auto next = std::span{first}.subspan(taken_, std::min(bytes_max, first.size() - taken_));
    const bool is_last = taken_ + next.size() == first.size();
    frame_bytes piece = is_last && taken_ == 0 ? std::move(first) : frame_bytes{next.begin(), next.end()};
    taken_ = is_last ? 0 : taken_ + piece.size();
    bytes_ -= piece.size();
    if (is_last) batches_.pop_front();
    return piece;
  }

private:
  std::deque<frame_bytes> batches_;
  std::size_t taken_ = 0;  ///< Of the first batch.
  std::size_t bytes_ = 0;
};

}  // namespace troupe::detail
