#pragma once

#include <map>

#include "protocol/messages/durability.hpp"

namespace troupe::detail {

/// The replies of a durable actor that its callers may yet ask for again.
class reply_log {
public:
  void add(kept_reply reply);
  void forget(endpoint caller, std::uint64_t below = UINT64_MAX);
  /// The parts of the call's result, if it is split, and then its last reply. Empty if it has not run.
  std::vector<kept_reply> replies_to(const object_id& call) const;
  std::vector<kept_reply> all() const;

private:
  std::map<endpoint, std::multimap<std::uint64_t, kept_reply>> by_caller_;
};

}  // namespace troupe::detail
