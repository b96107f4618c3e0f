#pragma once

#include <map>
#include <set>

#include "protocol/messages/causes.hpp"

namespace troupe::detail {

struct cause_overdue {
  std::uint64_t question = 0;
};

/// Follows a chain of waits from endpoint to endpoint, depth first, and collects what each says.
class explainer final : public service {
public:
  explainer(outbox& out, std::vector<port> extensions) : out_{out}, extensions_{std::move(extensions)} {}

  void receive(const frame& in) override;

  void on(endpoint from, const explanation_wanted& message);
  void on(endpoint from, const resolved& message);
  void on(endpoint from, const cause_overdue& message);
  void on(endpoint from, const gone& message);

private:
  struct step {
    wait_point point;
    int depth = 0;
  };

  struct inquiry {
    object_id reply;
    std::chrono::milliseconds wait_limit;
    std::vector<step> unasked;  ///< A stack; a step is popped once it is answered.
    std::vector<wait_point> seen{};
    explanation found{};
    bool has_hope = false;
  };

  void go_on(inquiry open);
  static void take(inquiry& open, const cause& said);

  outbox& out_;
  std::vector<port> extensions_;
  std::map<std::uint64_t, inquiry> by_question_;
  std::uint64_t last_question_ = 0;
};

}  // namespace troupe::detail
