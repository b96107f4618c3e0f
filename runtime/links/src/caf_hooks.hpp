#pragma once

#include <mutex>

#include "base/machine/credentials.hpp"

namespace troupe::detail {

/// While it lives, whoever this process dials must have that role. CAF cannot carry it with a connection, so
/// only one exists at a time.
class role_requirement {
public:
  explicit role_requirement(credential_role least);
  role_requirement(role_requirement&&) = delete;
  ~role_requirement();

  bool was_unmet() const;
  bool has_seen_certificate() const;

private:
  std::unique_lock<std::mutex> lock_;
};

}  // namespace troupe::detail
