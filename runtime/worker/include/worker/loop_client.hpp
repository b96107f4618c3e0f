#pragma once

#include "core/calls/plan_calls.hpp"

namespace troupe::detail {

/// Makes calls for a thread that runs its own event loop and so must never block.
class loop_client {
public:
  loop_client();

  /// Has `receiver.on(from, message)` called for these messages, on any thread. The receiver must not block.
  template <class... Messages, class Receiver>
  void subscribe(Receiver& receiver) {
    subscribe([&](const frame& in, const std::vector<object>& objects) {
      return dispatch<Messages...>(receiver, in, objects);
    });
  }

  /// The same, for a function that returns whether the frame needs no further handling.
  void subscribe(std::function<bool(const frame&, const std::vector<object>&)> take);

  /// Ends all of the process's subscriptions. Call it before their receivers are destroyed.
  void unsubscribe();

  /// Given `items`, the last step is a stream that yields into them.
  plan_calls submit(const execution_plan& steps, std::vector<argument> inputs, const job_terms& job,
                    const std::deque<object>& items, std::uint64_t affinity);
  /// Creates an object for a stream to yield into.
  object new_item();
  void allow_item(const object& stream, const object& item);
  /// The listener is told, on any thread, when each still pending object resolves. It must not block.
  void listen(std::span<const object> objects, const std::shared_ptr<listener>& waiting);
  void cancel(std::span<const object> results);

  /// Reads replies briefly and returns whether `done` came true. If not, the control thread takes over.
  bool poll_until(function_ref<bool()> done);

private:
  std::shared_ptr<class session> session_;
};

}  // namespace troupe::detail
