#pragma once

#include <functional>
#include <set>

#include "protocol/messages/fencing_lease.hpp"
#include "protocol/messages/restarts.hpp"

namespace troupe::detail {

/// Lets the programs that the head may start again elsewhere run only while their node has a fencing lease.
/// So a node that is cut off or frozen runs no second copy.
class program_fence {
public:
  program_fence(outbox& out, std::function<void(const std::string& job, deadline until)> let_run);

  void receive(const frame& in) { dispatch<fencing_lease_renewed>(*this, in); }
  void add(const std::string& job);
  void remove(const std::string& job);

  void on(endpoint from, const fencing_lease_renewed& message);

private:
  outbox& out_;
  std::function<void(const std::string&, deadline)> let_run_;
  std::set<std::string> jobs_;
  deadline until_{};
};

}  // namespace troupe::detail
