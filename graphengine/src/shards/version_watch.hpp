#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "shards/catalog.hpp"
#include "troupe/detail/buffer.hpp"

namespace troupe::graph::internal {

/// A client may use a served graph for this long after a server has said that it is current.
inline constexpr std::chrono::milliseconds version_lease{250};
/// A graph that has been replaced stays for this long after a snapshot of it was last used.
inline constexpr std::chrono::minutes snapshot_time{5};

/// What the head keeps under a served graph's name.
struct served_entry {
  int version = 1;
  std::optional<catalog> current{};
  std::optional<shard_layout> starting{};  ///< The next, while its servers open their files.
};

/// Throws `input_error` if a later release has written it.
served_entry served_in(const detail::buffer& content);

inline std::string served_key(const std::string& name) {
  return "graphs/" + name;
}

enum class version_state : std::uint8_t { unknown, starting, current, replaced, stopped };

/// Tells whether a server's graph is still the one under its name, and ends the server once nobody needs it.
class version_watch {
public:
  /// `while_wanted` is called about once a second, and `end` until it has succeeded.
  version_watch(const shard_layout& layout, std::function<void()> while_wanted, std::function<void()> end);

  /// Throws if the head has not been reached yet.
  version_state known_state();
  /// Asks the head at once. Returns whether this server is still needed.
  bool check();
  void keep_for_snapshot();

private:
  void watch(const std::stop_token& stop);

  const std::string name_;
  const std::string instance_;
  /// After this, a graph that is still starting has been given up by a program that could not say so.
  const std::chrono::steady_clock::time_point started_by_;
  const std::function<void()> while_wanted_;
  const std::function<void()> end_;
  std::mutex asking_;  ///< Keeps the head's answers in order.
  std::uint64_t revision_ = 0;
  int doublings_ = 0;  ///< Of the time limit, one for each request in a row that got no answer.
  std::atomic<version_state> state_ = version_state::unknown;
  std::atomic<std::chrono::steady_clock::time_point> kept_until_{};
  std::jthread thread_;
};

}  // namespace troupe::graph::internal
