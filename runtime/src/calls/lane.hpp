#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "calls/messages.hpp"

namespace troupe::detail {

class caller;
class lane;

/// On whose behalf a call is made.
struct call_origin {
  endpoint process{};
  endpoint job{};
  std::uint32_t depth = 0;
};

struct pending_call final : listener, std::enable_shared_from_this<pending_call> {
  void on_resolved(const object& done) override;

  /// Cancelled, or failed through an argument. Lanes drop such a call when they come to it.
  bool is_settled() const { return result->is_resolved(); }
  bool is_ready() const { return arguments_missing == 0; }

  caller* owner = nullptr;
  lane* route = nullptr;
  endpoint origin;
  object result;
  function_id function{};
  std::uint32_t depth = 0;
  std::string_view label;  ///< Outlives the call.
  std::vector<argument> arguments;
  object actor;
  std::size_t arguments_missing = 0;
  int retries_left = 0;
  endpoint worker;  ///< While it is in flight.
};

using call_ptr = std::shared_ptr<pending_call>;

/// Decides which worker gets each of a stream of calls, and when.
class lane {
public:
  virtual ~lane() = default;

  /// Every call comes here first, in the order submitted.
  virtual void admit(const call_ptr& call) = 0;
  /// Its arguments are there, or it has been settled while it waited for them. Once for every call.
  virtual void advance(const call_ptr& call) = 0;
  /// A call that was sent has ended.
  virtual void completed(endpoint worker, std::int64_t duration_ns) = 0;
  /// These were sent, but must be sent again. They are in their first order.
  virtual void take_back(endpoint worker, std::span<const call_ptr> calls) = 0;
  /// The error of a call whose worker died under it.
  virtual failure death_of(const pending_call& call, endpoint worker, const gone& death) const = 0;
};

/// The lanes of one kind of call. runtime/ has those of tasks, and actors/ adds those of actors.
class lane_set {
public:
  virtual ~lane_set() = default;

  virtual lane& lane_for(const call& what, const call_origin& origin) = 0;
  virtual void receive(const frame& in) = 0;
  /// Comes before `take_back`, so that nothing more is sent to the dead.
  virtual void on_gone(endpoint from, const gone& death) = 0;
  /// This endpoint holds the object no longer.
  virtual void on_dropped(const object_id&) {}
  /// Fails every queued call.
  virtual void abandon(const outcome& result) = 0;
};

}  // namespace troupe::detail
