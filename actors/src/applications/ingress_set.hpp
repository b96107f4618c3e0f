#pragma once

#include <list>

#include "actors/messages/applications.hpp"
#include "core/objects/object_table.hpp"

namespace troupe::detail {

/// The ingresses of the applications on one port: one in all, or one per node. A dead ingress restarts on the
/// same port.
class ingress_set {
public:
  /// `number` is the submit queue of its leases and the serial of its calls.
  ingress_set(object_table& objects, std::uint64_t number, listening_terms terms, int first_port)
      : objects_{objects},
        out_{objects.out()},
        number_{number},
        terms_{std::move(terms)},
        first_port_{first_port} {}

  /// Starts the missing ingresses. If their job has gone too, forks a new job with the code of `source`.
  void settle(const version_offered& source, const std::vector<member>& members);

  void join(application_number application) { tenants_[application]; }
  /// Why this version cannot share the port with the other applications, if it cannot.
  std::optional<failure> conflict_with(application_number application, const version_spec& spec) const;
  void publish(application_number application, const version_spec& spec);
  void set_health(application_number application, bool is_healthy);
  /// The last application to leave closes the ingresses.
  void leave(application_number application);
  /// Forgets an application that has left, once its requests have ended.
  void settle_leaving(application_number application);
  bool has(application_number application) const { return tenants_.contains(application); }
  bool is_closed() const { return is_closed_; }
  bool is_unused() const { return tenants_.empty(); }

  void on_granted(const lease_granted& message);
  void on_refused(const lease_refused& message);
  /// The worker's node is being drained.
  void on_contended(endpoint worker);
  void on_reply(endpoint worker, const reply_message& reply);
  void on_gone(endpoint from, const gone& death);
  void on_report(endpoint worker, const ingress_reported& report);

  const listening_terms& terms() const { return terms_; }
  /// The port of the single ingress, or 0 if there may be several.
  int port() const { return terms_.every_node || instances_.empty() ? 0 : instances_.front().port; }
  bool are_listening() const;
  /// Whether every listening ingress uses the latest generation for new requests, and for all requests.
  bool have_adopted(application_number application) const;
  bool have_left_older(application_number application) const;
  /// Why an ingress failed, if any has since the last call.
  std::optional<failure> take_problem(application_number application) {
    return std::exchange(tenants_.at(application).problem, {});
  }
  std::vector<std::string> origins(const std::vector<member>& members) const;

private:
  struct instance {
    std::string node{};       ///< Empty for any.
    std::uint64_t lease = 0;  ///< The lease's serial, or 0 without a lease.
    endpoint worker{};
    int port = 0;                              ///< The port that the ingress last listened on.
    std::optional<ingress_reported> report{};  ///< Without traffic.
    deadline next_start{};
    bool is_leaving = false;
  };

  struct tenant {
    routes_published routes{};
    bool is_healthy = true;
    deadline left_by = never;
    std::optional<failure> problem{};
  };

  void plan_instances(const std::vector<member>& members);
  /// The applications hear of a `cause`.
  void vacate(instance& left, const std::optional<failure>& cause);
  void close();
  instance* find(endpoint worker);

  object_table& objects_;
  outbox& out_;
  std::uint64_t number_;
  listening_terms terms_;
  int first_port_;
  object job_;
  function_id function_{};
  std::list<instance> instances_;
  std::uint64_t last_lease_ = 0;
  std::map<application_number, tenant> tenants_;
  std::uint64_t generation_ = 0;
  bool has_tls_ = false;
  bool is_closed_ = false;
};

}  // namespace troupe::detail
