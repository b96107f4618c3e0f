#pragma once

#include "core/calls/plan_calls.hpp"

namespace troupe::detail {

/// Makes calls for a thread that has an event loop of its own, and so must never sleep on a result. A process
/// may have one at a time.
class loop_client {
public:
  loop_client();

  /// Has `receiver.on(from, message)` called for these messages, on any thread. It must not block.
  template <class... Messages, class Receiver>
  void subscribe(Receiver& receiver) {
    subscribe([&](const frame& in, const std::vector<object>& objects) {
      return dispatch<Messages...>(receiver, in, objects);
    });
  }

  /// Call it before the receiver is destroyed.
  void unsubscribe() { subscribe(nullptr); }

  /// Given `items`, the last step is a stream that yields into them.
  plan_calls submit(const execution_plan& steps, std::vector<argument> inputs, const job_terms& job,
                    const std::deque<object>& items);
  /// For a stream to yield into.
  object new_item();
  void allow_item(const object& stream, const object& item);
  /// The listener hears of those that are still pending, on any thread. It must not block.
  void listen(std::span<const object> objects, const std::shared_ptr<listener>& waiting);
  void cancel(std::span<const object> results);

  /// Reads replies for a moment, and says whether `done` came true. If not, another thread reads them from
  /// now on.
  bool poll_until(function_ref<bool()> done);

private:
  void subscribe(std::function<bool(const frame&, const std::vector<object>&)> take);

  std::shared_ptr<class session> session_;
};

}  // namespace troupe::detail
