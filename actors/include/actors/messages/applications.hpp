#pragma once

// An application is managed by the node on which its first version was offered. The head's registry records
// that node. Applications that listen on one port share their ingresses, which have a job of their own and
// outlive versions.

#include "actors/messages/deployments.hpp"
#include "actors/messages/slow_requests.hpp"
#include "troupe/detail/serving.hpp"

namespace troupe::detail {

inline constexpr port applications_port{15};

inline scoped_name registered_name(const std::string& application) {
  return {{}, "troupe:applications", application};
}

/// Where an application listens. It is fixed by the first version.
struct listening_terms {
  std::string host{};
  int port = 0;
  std::string node{};
  bool every_node = false;

  friend bool operator==(const listening_terms&, const listening_terms&) = default;
};

inline listening_terms with_defaults(listening_terms terms) {
  if (terms.host.empty()) terms.host = "127.0.0.1";
  return terms;
}

struct http_terms {
  std::string token{};
  std::string certificate{};  ///< In PEM, as is the key.
  std::string key{};
  std::chrono::duration<double> timeout{};
  std::uint64_t body_bytes_max = 0;

  /// The longest `timeout`, which stands for none.
  static constexpr std::chrono::seconds endless{1'000'000};
  /// How long the requests under way have once their application is undeployed.
  std::chrono::milliseconds closing_time() const {
    return timeout < endless ? std::chrono::ceil<std::chrono::milliseconds>(timeout)
                             : std::chrono::seconds{20};
  }
};

/// The state that an application keeps when it is recovered on another node. An update inherits its terms
/// from the version before, so its creation spec may lack them.
struct application_updates {
  int version = 1;
  int port = 0;  ///< The port to try first.
  listening_terms listening{};
  http_terms http{};
  std::map<std::string, deployment_changes> changes{};  ///< By the deployment's name.
};

inline std::string unstored_configuration(const std::string& deployment) {
  return "the configuration of " + deployment + " cannot be stored, since it holds refs or is over 16 MiB";
}

/// All that an ingress needs to serve a version.
struct version_spec {
  std::string application{};
  int number = 0;
  job_terms job{};
  object forked_job{};  ///< Set if the application is detached.
  std::vector<route_spec> routes{};
  http_terms http{};
};

// To the manager of applications.

/// Answered with a `served_version` without its reference, once every ingress serves the version.
struct version_offered {
  object_id reply{};
  version_spec spec{};
  std::vector<route_part> deployments{};  ///< No repeats, and unique names.
  listening_terms listening{};
  function_id ingress{};  ///< In the version's executable.
  object_id reference{};  ///< Ends the version when dropped, unless detached.
  std::chrono::duration<double> start_timeout{};
  buffer creation_spec{};  ///< Encodes the fields above, if detached.
  object_id replaces{};    ///< The name's old holder, whose node is dead.
  bool is_recovered = false;
  application_updates inherited{};
};

/// Answered with the version's number.
struct rollback_wanted {
  object_id reply{};
  std::string name{};
};

/// Answered with nothing, once the application has ended.
struct end_awaited {
  object_id reply{};
  std::string name{};
  bool undeploys = false;
};

struct deployment_alias {
  std::string label{};
  object alias{};
};

/// Answered with a `deployment_alias`.
struct alias_wanted {
  object_id reply{};
  std::string name{};
  std::string deployment{};
};

struct part_info {
  std::string name{};
  object_id id{};
};

struct route_info {
  std::string path{};
  std::vector<part_info> parts{};
  traffic_figures traffic{};
  buffer graph{};
};

struct application_info {
  std::string name{};
  std::string state{};  ///< `starting`, `serving` or `updating`.
  int version = 0;
  int previous_version = 0;  ///< 0 if there is no version to roll back to.
  bool detached = false;
  std::string last_problem{};
  std::vector<std::string> origins{};
  std::vector<route_info> routes{};
  std::map<int, std::vector<part_info>> deployments{};  ///< By version.
  std::vector<request_trace> slowest{};
  endpoint job{};  ///< Of the version that it serves.
  listening_terms listening{};
};

/// Answered with a `std::vector<application_info>`. Graphs are included only if `name` is given.
struct applications_wanted {
  object_id reply{};
  std::string name{};
};

// Between the manager and an ingress. An ingress runs as one long call, whose argument is `ingress_orders`.

struct ingress_orders {
  endpoint manager{};
  std::string host{};
  int port = 0;
};

/// The manager's number for an application.
using application_number = std::uint64_t;

struct application_usage {
  std::uint64_t oldest = 0;  ///< The oldest generation of its routes that is in use, or 0 if none is.
  std::map<std::string, traffic> ended{};  ///< By route, since the last report.
  std::vector<request_trace> slowest{};    ///< Since the last report.
};

struct ingress_reported {
  int port = 0;
  std::uint64_t adopted = 0;  ///< The latest generation that it has heard of; 0 before the first.
  std::map<application_number, application_usage> applications{};
};

/// Generations are counted over all the applications of a port, and arrive in order.
struct routes_published {
  std::uint64_t generation = 0;
  version_spec spec{};  ///< Without routes, it withdraws the application.
  application_number application = 0;
};

struct health_changed {
  application_number application = 0;
  bool is_healthy = true;
};

/// Tells an ingress to take no more requests, and to return when the last has been answered.
struct ingress_closed {};

}  // namespace troupe::detail
