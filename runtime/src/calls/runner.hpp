#pragma once

#include <map>
#include <memory>

#include "calls/caller.hpp"
#include "troupe/detail/routine.hpp"

namespace troupe::detail {

struct routine_prepared {
  object_id id{};
  endpoint job{};
  routine steps{};
};

/// Each output, and the timings, are answered with `resolved`.
struct routine_started {
  object_id id{};
  std::uint32_t depth = 0;
  std::vector<argument> inputs{};
  std::vector<object_id> outputs{};
  object_id timings{};
};

/// Runs the routines of this node's processes. It is an ordinary caller, so routines get the same leases,
/// ordering and retries as any call, but what passes between their steps stops here.
class runner final : public service {
public:
  explicit runner(outbox& out) : objects_{out}, calls_{objects_} {}

  void receive(const frame& in) override;

  void on(endpoint from, routine_prepared message);
  void on(endpoint from, routine_started message);
  void on(endpoint from, const unreferenced& message);

private:
  class run;

  object_table objects_;
  caller calls_;
  std::map<object_id, std::shared_ptr<const routine_prepared>> routines_;
};

}  // namespace troupe::detail
