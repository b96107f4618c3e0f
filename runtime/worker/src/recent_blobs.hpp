#pragma once

#include <algorithm>
#include <array>

#include "protocol/wire/message.hpp"

namespace troupe::detail {

struct recent_blobs_tick {};

/// Keeps a blob mapped for a few milliseconds once it has been opened twice in quick succession, so that a
/// run of calls with the same large argument does not ask the store each time.
class recent_blobs {
public:
  explicit recent_blobs(outbox& out) : tick_{out, 20ms} {}

  buffer find(const object_id& id) const {
    const auto found = std::ranges::find(blobs_, id, &entry::id);
    return found == blobs_.end() ? buffer{} : found->bytes;
  }

  void on_opened(const object_id& id, const buffer& bytes) {
    const auto found = std::ranges::find(blobs_, id, &entry::id);
    if (found == blobs_.end()) {
      blobs_[opened_++ % blobs_.size()] = {id};
    } else {
      found->bytes = bytes;
      tick_.arm();
    }
  }

  void on(endpoint, const recent_blobs_tick&) {
    tick_.fired();
    clear();
  }

  void clear() {
    for (entry& each : blobs_) each.bytes = {};
  }

private:
  struct entry {
    object_id id{};
    buffer bytes{};
  };

  std::array<entry, 8> blobs_;
  std::size_t opened_ = 0;
  ticker<recent_blobs_tick> tick_;
};

}  // namespace troupe::detail
