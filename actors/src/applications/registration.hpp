#pragma once

#include "applications/messages.hpp"

namespace troupe::detail {

/// What the head knows of an application: its name, and the will of its current version.
class registration {
public:
  /// Claims the name.
  registration(object_table& objects, std::uint64_t number, const version_offered& first);

  bool has_name() const;
  std::optional<failure> refusal() const;

  /// Does nothing if that is the will on file.
  void file(const version_offered& current, const application_codicil& codicil);
  bool is_filing() const { return filed_ && !filed_->is_resolved(); }
  void release(bool keeps_will);

private:
  object_table& objects_;
  scoped_name name_;
  object_id id_;
  object claimed_;
  object filed_;
  application_codicil on_file_{0, 0};
};

}  // namespace troupe::detail
