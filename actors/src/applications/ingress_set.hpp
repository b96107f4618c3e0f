#pragma once

#include <list>

#include "actors/messages/applications.hpp"
#include "core/objects/object_table.hpp"

namespace troupe::detail {

/// An application's ingresses: one in all, or one per node. A dead ingress restarts on the same port.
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
  void publish(const version_spec& spec);
  void set_health(bool is_healthy);
  void close();
  void kill_if_overdue();

  void on_granted(const lease_granted& message);
  void on_refused(const lease_refused& message);
  /// The worker's node is being drained.
  void on_contended(endpoint worker);
  void on_reply(endpoint worker, const reply_message& reply);
  void on_gone(endpoint from, const gone& death);
  /// Returns false if the worker is not one of these ingresses.
  bool on_report(endpoint worker, const ingress_reported& report);

  const listening_terms& terms() const { return terms_; }
  /// The port of the single ingress, or 0 if there may be several.
  int port() const { return terms_.every_node || instances_.empty() ? 0 : instances_.front().port; }
  bool are_listening() const;
  /// Whether every listening ingress uses the latest generation for new requests, and for all requests.
  bool have_adopted() const;
  bool have_left_older() const;
  bool have_closed() const;
  /// Why an ingress failed, if any has since the last call.
  std::optional<failure> take_problem() { return std::exchange(problem_, {}); }
  std::vector<std::string> origins(const std::vector<member>& members) const;

private:
  struct instance {
    std::string node{};       ///< Empty for any.
    std::uint64_t lease = 0;  ///< The lease's serial, or 0 without a lease.
    endpoint worker{};
    int port = 0;  ///< The port that the ingress last listened on.
    std::optional<ingress_reported> report{};
    deadline next_start{};
    bool is_leaving = false;
  };

  void plan_instances(const std::vector<member>& members);
  void vacate(instance& left, const failure& cause);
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
  routes_published routes_;
  bool is_healthy_ = true;
  bool is_closed_ = false;
  deadline closed_by_ = never;
  std::optional<failure> problem_;
};

}  // namespace troupe::detail
