#pragma once

#include <functional>
#include <map>

#include "protocol/messages/fencing_lease.hpp"
#include "protocol/messages/restarts.hpp"

namespace troupe::detail {

struct program_fence_tick {};

/// Pauses the programs that the head may start again elsewhere, while their node has no fencing lease. So a
/// node that is cut off runs no second copy.
class program_fence {
public:
  program_fence(outbox& out, std::function<void(const std::string& job, bool is_paused)> set_paused);

  void receive(const frame& in) { dispatch<fencing_lease_renewed, program_fence_tick>(*this, in); }
  void add(const std::string& job);
  void remove(const std::string& job);

  void on(endpoint from, const fencing_lease_renewed& message);
  void on(endpoint from, const program_fence_tick& message);

private:
  void check();

  outbox& out_;
  std::function<void(const std::string&, bool)> set_paused_;
  std::map<std::string, bool> is_paused_;  ///< By job.
  deadline until_{};
  ticker<program_fence_tick> tick_;
};

}  // namespace troupe::detail
