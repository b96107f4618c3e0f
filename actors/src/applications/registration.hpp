#pragma once

#include "applications/ingress_set.hpp"
#include "applications/version.hpp"
#include "core/objects/object_table.hpp"

namespace troupe::detail {

/// What the head knows of an application: its name, and the recovery spec of its current version.
class registration {
public:
  /// Claims the name.
  registration(object_table& objects, std::uint64_t number, const version_offered& first);

  bool has_name() const;
  std::optional<failure> refusal() const;

  /// Sends the recovery spec to the head if it has changed. Returns any failure, and retries after a pause.
  std::optional<failure> file(const version& current, const ingress_set& ingresses);
  bool is_filing() const { return filed_ && !filed_->is_resolved(); }
  void release(bool keeps_recovery);

private:
  /// The version, the port, and how often the deployments have been changed.
  using generation = std::tuple<int, int, std::uint64_t>;

  /// None until all the deployments have answered.
  std::optional<std::map<std::string, deployment_changes>> changes_in(const version& current,
                                                                      const generation& wanted);

  object_table& objects_;
  scoped_name name_;
  object_id id_;
  object claimed_;
  object filed_;
  generation on_file_;
  generation asked_for_;
  std::map<std::string, object> asked_;  ///< By the deployment's name.
  deadline next_attempt_{};
};

}  // namespace troupe::detail
