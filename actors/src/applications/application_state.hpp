#pragma once

#include <memory>

#include "applications/ingress_set.hpp"
#include "applications/registration.hpp"
#include "applications/version.hpp"
#include "core/objects/object_table.hpp"

namespace troupe::detail {

/// Moves an application from version to version. A candidate's replicas start beside the current ones, and
/// get the traffic only once they are up, so a version that cannot start fails no request. The previous
/// version then rests, ready to become a candidate again.
class application_state {
public:
  application_state(object_table& objects, application_number number, const version_offered& first,
                    ingress_set& ingresses);

  /// Call after every event, and on every tick.
  void settle(const std::vector<member>& members);

  void offer(version_offered message);
  void roll_back(const object_id& reply);
  void await_end(const end_awaited& message);
  void on_news(const deployment_placed& news);
  void on_usage(const application_usage& usage);
  void on_gone(endpoint from, const gone& death);
  void on_unreferenced(const object_id& reference);

  const std::string& name() const { return name_; }
  /// Null until the first version is served, and once the application is closing.
  const version* current() const { return current_.get(); }
  bool uses(const object_id& deployment) const;
  bool is_closing() const { return is_closing_; }
  bool has_ended() const { return !ingresses_.has(number_); }
  application_info info(const std::vector<member>& members, bool with_graphs) const;

private:
  std::array<version*, 3> versions() const { return {previous_.get(), current_.get(), candidate_.get()}; }
  void inherit(version_offered& update) const;
  void answer_requester(const std::vector<member>& members);
  void try_candidate();
  void make_room();
  void promote();
  void reject(const failure& cause);
  void watch_over_current();
  /// Caps the version's deployments, except those shared with a version in `spared`.
  void cap(const version& capped, std::optional<int> replicas,
           std::initializer_list<const version*> spared = {}) const;
  void close();

  object_table& objects_;
  outbox& out_;
  application_number number_;
  std::string name_;
  registration registration_;
  ingress_set& ingresses_;
  std::unique_ptr<version> previous_;
  std::unique_ptr<version> current_;
  std::unique_ptr<version> candidate_;
  int last_version_;
  bool is_rolling_back_ = false;  ///< The candidate, or once promoted the current version, is a rollback.
  bool is_previous_resting_ = false;
  object_id requester_;  ///< The reply owed for the update or rollback under way.
  std::string last_problem_;
  std::map<std::string, traffic_log> traffic_;  ///< By route.
  slow_requests slowest_;
  bool is_closing_ = false;
  std::vector<object_id> end_waiters_;
};

}  // namespace troupe::detail
