#pragma once

#include <list>

#include "protocol/messages/membership.hpp"

namespace troupe::detail {

struct head_requests_tick {};

/// A node's requests to the head. They wait while the head is away, and reach the next head in order.
class head_requests {
public:
  explicit head_requests(outbox& out) : out_{out}, tick_{out, 1s} {}

  /// `head` is empty while the head is away.
  void set_head(node_id head);
  bool empty() const { return open_.empty(); }

  void on(endpoint from, head_asked message);
  void on(endpoint from, const resolved& message);
  void on(endpoint from, const head_requests_tick& message);

private:
  struct request {
    head_asked asked;
    deadline since;
  };

  void send(const head_asked& asked) const;

  outbox& out_;
  node_id head_{};
  std::list<request> open_;
  ticker<head_requests_tick> tick_;
};

}  // namespace troupe::detail
