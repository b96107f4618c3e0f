#pragma once

#include <deque>
#include <memory>
#include <unordered_map>

#include "launch/messages.hpp"
#include "process/session.hpp"
#include "scheduling/messages.hpp"

namespace troupe::detail {

/// Runs calls, one at a time, on the thread that called `init`.
class worker final : private worker_role {
public:
  explicit worker(session& process) : session_{process} {}

  [[noreturn]] void serve();

  void on(endpoint from, const call_recalled& message);
  void on(endpoint from, const worker_retired& message);
  void on(endpoint from, const job_over& message);

private:
  struct queued_call {
    endpoint caller;
    call_message message;
  };

  reply_message run(const call_message& call);
  void return_calls_if(function_ref<bool(const queued_call&)> is_unwanted);
  [[noreturn]] void exit(pump::guard held);

  bool receive(const frame& in, const std::vector<object>& objects) override;
  void on_slow_call() override;
  void on_blocked(bool blocked) override;
  std::uint32_t depth() const override { return depth_; }

  session& session_;
  std::deque<queued_call> queue_;
  bool running_ = false;
  std::uint32_t depth_ = 1;
  int blocked_threads_ = 0;
  bool retired_ = false;
  bool job_over_ = false;
  /// By actor. Only the serving thread touches them.
  std::unordered_map<object_id, std::shared_ptr<void>> instances_;
};

}  // namespace troupe::detail
