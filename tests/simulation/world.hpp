#pragma once

#include <deque>
#include <functional>
#include <queue>

#include "protocol/wire/message.hpp"
#include "troupe/detail/random.hpp"

namespace troupe::simulation {

using namespace detail;
using duration = std::chrono::nanoseconds;

/// A check that failed.
struct violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool holds, const char* claim) {
  if (!holds) throw violation{std::string{"expected that "} + claim};
}

/// Bytes of a direct connection, as a frame's body.
struct stream_piece {};

/// Frames on their way from one place to another, in order.
struct queue {
  std::function<void(const frame&)> deliver;
  duration typical_delay{};
  std::deque<frame_bytes> frames{};
  deadline last_arrival{};

  void deliver_first();
  void drain() {
    while (!frames.empty()) deliver_first();
  }
};

/// Time and chance. Everything that happens in a run follows from one number.
class world {
public:
  world(std::uint64_t replay_id, bool prints_frames) : chance_{replay_id}, prints_frames_{prints_frames} {}

  deadline now() const { return now_; }
  std::uint64_t below(std::uint64_t bound) { return chance_.below(bound); }
  bool one_in(std::uint64_t odds) { return below(odds) == 0; }
  /// Mostly near `typical`, and now and then a hundred times that.
  duration about(duration typical);

  void after(duration delay, std::function<void()> action);
  /// The queue must outlive the world's last step.
  void send(queue& through, const frame& out);
  void trace(const frame& out) const;
  /// Returns false if nothing is left to happen.
  bool step();

  std::uint64_t steps() const { return steps_; }
  /// Of every frame sent and its time. Two runs with the same number must agree on it.
  std::uint64_t digest() const { return digest_; }

private:
  struct event {
    deadline at;
    std::uint64_t order;
    std::function<void()> action;

    bool operator<(const event& other) const {
      return std::pair{at, order} > std::pair{other.at, other.order};
    }
  };

  random_stream chance_;
  bool prints_frames_;
  deadline now_{};
  std::priority_queue<event> events_;
  std::uint64_t scheduled_ = 0;
  std::uint64_t steps_ = 0;
  std::uint64_t digest_ = 0;
};

}  // namespace troupe::simulation
