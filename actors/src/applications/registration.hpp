#pragma once

#include "applications/ingress_set.hpp"

namespace troupe::detail {

/// What the head knows of an application: its name, and the will of its current version.
class registration {
public:
  /// Claims the name.
  registration(object_table& objects, std::uint64_t number, const version_offered& first);

  bool has_name() const;
  std::optional<failure> refusal() const;

  /// Does nothing if that is the will on file. After a failure, it says why and tries again in a while.
  std::optional<failure> file(const version_offered& current, const ingress_set& ingresses);
  bool is_filing() const { return filed_ && !filed_->is_resolved(); }
  void release(bool keeps_will);

private:
  object_table& objects_;
  scoped_name name_;
  object_id id_;
  object claimed_;
  object filed_;
  std::pair<int, int> on_file_;  ///< The version and the port.
  deadline next_attempt_{};
};

}  // namespace troupe::detail
