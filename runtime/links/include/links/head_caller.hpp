#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "base/machine/address.hpp"
#include "protocol/messages/objects.hpp"

namespace troupe::detail {

/// Lets ordinary threads send requests to the head. A joining node and the `troupe` command use it.
class head_caller final : public service {
public:
  /// `on_other` gets the frames that are not answers, on any thread.
  head_caller(outbox& out, const address& head, std::function<void(const frame&)> on_other = {})
      : out_{out}, head_{head}, on_other_{std::move(on_other)} {}

  void receive(const frame& in) override;

  /// Sends a request with a `reply` field. Throws its refusal, or `worker_died_error` if the node is lost.
  template <class Answer, class Request>
  Answer ask(endpoint service, Request request) {
    request.reply = open_request(service);
    out_.send(service, request);
    return decode<Answer>(await_answer(request.reply));
  }

  outbox& out() const { return out_; }

  void on(endpoint from, resolved message);
  void on(endpoint from, const gone& message);

private:
  struct request {
    endpoint service;
    std::optional<outcome> result{};
  };

  object_id open_request(endpoint service);
  value await_answer(const object_id& reply);

  outbox& out_;
  address head_;
  std::function<void(const frame&)> on_other_;
  std::mutex mutex_;
  std::condition_variable answered_;
  std::uint64_t last_serial_ = 0;
  std::map<std::uint64_t, request> requests_;
};

}  // namespace troupe::detail
