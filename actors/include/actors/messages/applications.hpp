#pragma once

// An application is managed by the node on which its first version was offered. The head's registry records
// that node. Each application has its own job for its ingresses, which outlive versions.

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
};

struct http_terms {
  std::string token{};
  std::string certificate{};  ///< In PEM, as is the key.
  std::string key{};
  std::chrono::duration<double> timeout{};
  std::uint64_t body_bytes_max = 0;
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

struct ingress_reported {
  int port = 0;
  std::uint64_t adopted = 0;               ///< The generation that new requests get; 0 before the first.
  std::uint64_t oldest = 0;                ///< The oldest generation that a request still uses.
  std::map<std::string, traffic> ended{};  ///< By route, since the last report.
  std::vector<request_trace> slowest{};    ///< Since the last report.
};

struct routes_published {
  std::uint64_t generation = 0;
  version_spec spec{};
};

struct health_changed {
  bool is_healthy = true;
};

/// Tells an ingress to take no more requests, and to return when the last has been answered.
struct ingress_closed {};

}  // namespace troupe::detail
