#include "applications/ingress_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/machine/address.hpp"
#include "core/calls/call_codec.hpp"
#include "supervision/forked_job.hpp"

namespace troupe::detail {
namespace {

constexpr auto start_interval = 1s;
/// How long a closing ingress gets on top of the time for its requests.
constexpr auto closing_grace = 5s;

}  // namespace

void ingress_set::settle(const version_offered& source, const std::vector<member>& members) {
  if (!job_ || has_failed(job_)) {
    job_ = fork_job(objects_, source.spec.job.program,
                    fmt::format("(ingress of '{}')", source.spec.application));
    function_ = source.ingress;
  }
  if (!has_value(job_) || members.empty()) return;
  const job_terms job = terms_of(*job_);
  objects_.watch(job.program);
  plan_instances(members);
  for (instance& each : instances_) {
    if (each.lease != 0 || out_.now() < each.next_start) continue;
    each.lease = ++last_lease_;
    each.next_start = out_.now() + start_interval;
    const demand needs{
        .cpus = 0, .node = each.node, .near = each.node.empty() ? to_string(job.program.node) : ""};
    out_.send(out_.local(port::scheduler), lease_wanted{{out_.self(), number_, each.lease},
                                                        {job.program},
                                                        needs,
                                                        0,
                                                        lease_purpose::actor,
                                                        "the ingress"});
  }
}

void ingress_set::plan_instances(const std::vector<member>& members) {
  if (!terms_.every_node)
    return instances_.resize(1, {.node = terms_.node, .port = first_port_ != 0 ? first_port_ : terms_.port});
  std::set<std::string> nodes;
  std::set<std::string> hosts;
  for (const member& each : members) {
    // Nodes of one machine cannot all have the same port.
    if (!each.is_draining && (hosts.insert(each.host).second || terms_.port == 0))
      nodes.insert(to_string(each.id));
  }
  std::erase_if(instances_,
                [&](const instance& each) { return nodes.erase(each.node) == 0 && each.lease == 0; });
  for (const std::string& newcomer : nodes) instances_.push_back({.node = newcomer, .port = terms_.port});
}

std::optional<failure> ingress_set::conflict_with(application_number application,
                                                  const version_spec& spec) const {
  for (const auto& [number, each] : tenants_) {
    const version_spec& other = each.routes.spec;
    if (number == application || other.routes.empty()) continue;
    const auto conflict = [&](const std::string& what) {
      return failure{failure_kind::input, fmt::format("on port {}, the application '{}' {}", terms_.port,
                                                      other.application, what)};
    };
    if (other.http.key.empty() != spec.http.key.empty())
      return conflict(has_tls_ ? "speaks HTTPS" : "speaks plain HTTP");
    for (const route_spec& route : spec.routes) {
      const auto path_of = [](const route_spec& any) { return any.signature.path; };
      if (std::ranges::count(other.routes, path_of(route), path_of) > 0)
        return conflict(fmt::format("has the route {} already", path_of(route)));
    }
  }
  return std::nullopt;
}

void ingress_set::publish(application_number application, const version_spec& spec) {
  const routes_published& routes = tenants_.at(application).routes = {++generation_, spec, application};
  if (!spec.routes.empty()) has_tls_ = !spec.http.key.empty();
  for (const instance& each : instances_) {
    if (each.report) objects_.send(each.worker, routes);
  }
}

void ingress_set::set_health(application_number application, bool is_healthy) {
  if (std::exchange(tenants_.at(application).is_healthy, is_healthy) == is_healthy) return;
  for (const instance& each : instances_) {
    if (each.report) out_.send(each.worker, health_changed{application, is_healthy});
  }
}

void ingress_set::leave(application_number application) {
  tenant& leaving = tenants_.at(application);
  leaving.left_by = out_.now() + leaving.routes.spec.http.closing_time() + closing_grace;
  publish(application, {});
  if (std::ranges::all_of(tenants_, [](const auto& each) { return each.second.left_by != never; })) close();
}

void ingress_set::settle_leaving(application_number application) {
  tenant& leaving = tenants_.at(application);
  const bool is_overdue = out_.now() >= leaving.left_by;
  const auto has_worker = [](const instance& each) { return static_cast<bool>(each.worker); };
  const bool is_last = is_closed_ && tenants_.size() == 1;
  if (is_last ? std::ranges::none_of(instances_, has_worker) : is_overdue || have_left_older(application))
    return void(tenants_.erase(application));
  if (!is_overdue) return;
  leaving.left_by = out_.now() + closing_grace;
  for (const instance& each : instances_) {
    if (each.worker)
      out_.send(service_at(each.worker.node, port::scheduler), lease_returned{each.worker, true});
  }
}

void ingress_set::close() {
  is_closed_ = true;
  std::erase_if(instances_, [&](const instance& each) {
    if (each.report) {
      out_.send(each.worker, ingress_closed{});
    } else if (each.worker) {
      out_.send(service_at(each.worker.node, port::scheduler), lease_returned{each.worker, true});
    } else if (each.lease != 0) {
      out_.send(out_.local(port::scheduler), lease_withdrawn{{out_.self(), number_, each.lease}});
    }
    return !each.worker;
  });
}

void ingress_set::on_granted(const lease_granted& message) {
  const auto found = std::ranges::find(instances_, message.key.serial, &instance::lease);
  if (found == instances_.end())
    return out_.send(service_at(message.worker.node, port::scheduler), lease_returned{message.worker});
  found->worker = message.worker;
  objects_.watch(message.worker);
  const argument orders{pack(ingress_orders{out_.self(), terms_.host, found->port})};
  send_call(objects_, message.worker, {.serial = number_, .function = function_}, {&orders, 1});
}

void ingress_set::on_refused(const lease_refused& message) {
  const auto found = std::ranges::find(instances_, message.key.serial, &instance::lease);
  if (found != instances_.end()) vacate(*found, message.cause);
}

void ingress_set::on_contended(endpoint worker) {
  instance* const found = find(worker);
  if (!found || !terms_.node.empty()) return;
  found->is_leaving = true;
  if (found->report) out_.send(worker, ingress_closed{});
}

void ingress_set::on_reply(endpoint worker, const reply_message& reply) {
  out_.send(service_at(worker.node, port::scheduler), lease_returned{worker, true});
  instance* const found = find(worker);
  if (!found || reply.status != reply_status::failed) return;
  // If the user did not choose the port and another program has taken it, any other port will do.
  const bool was_chance = found->port != terms_.port;
  vacate(*found, was_chance ? std::nullopt : std::optional{failure_in(reply.result)});
  found->port = terms_.port;
}

void ingress_set::on_gone(endpoint from, const gone& death) {
  if (job_ && has_value(job_) && from == terms_of(*job_).program) job_ = nullptr;
  if (instance* const found = find(from))
    vacate(*found, failure{failure_kind::worker_died,
                           fmt::format("its ingress, worker {}, {}", to_string(from), death.reason)});
}

void ingress_set::vacate(instance& left, const std::optional<failure>& cause) {
  for (auto& [number, each] : tenants_) {
    if (cause && !left.is_leaving) each.problem = cause;
  }
  left = {.node = left.node, .port = left.port, .next_start = left.next_start};
}

void ingress_set::on_report(endpoint worker, const ingress_reported& report) {
  instance* const found = find(worker);
  if (!found) return;
  if (!found->report) {
    std::map<std::uint64_t, const tenant*> in_order;
    for (const auto& [number, each] : tenants_) in_order.emplace(each.routes.generation, &each);
    in_order.erase(0);
    for (const auto& [generation, each] : in_order) {
      objects_.send(worker, each->routes);
      out_.send(worker, health_changed{each->routes.application, each->is_healthy});
    }
    if (found->is_leaving) out_.send(worker, ingress_closed{});
  }
  found->port = report.port;
  found->report = {report.port, report.adopted};
  for (const auto& [number, usage] : report.applications)
    found->report->applications[number].oldest = usage.oldest;
}

bool ingress_set::are_listening() const {
  return !instances_.empty() &&
         std::ranges::all_of(instances_, [](const instance& each) { return each.report.has_value(); });
}

bool ingress_set::have_adopted(application_number application) const {
  return std::ranges::all_of(instances_, [&](const instance& each) {
    return !each.report || each.report->adopted >= tenants_.at(application).routes.generation;
  });
}

bool ingress_set::have_left_older(application_number application) const {
  const auto has_left = [&](const instance& each) {
    if (!each.report || !each.report->applications.contains(application)) return true;
    const std::uint64_t oldest = each.report->applications.at(application).oldest;
    return oldest == 0 || oldest == tenants_.at(application).routes.generation;
  };
  return have_adopted(application) && std::ranges::all_of(instances_, has_left);
}

std::vector<std::string> ingress_set::origins(const std::vector<member>& members) const {
  std::vector<std::string> all;
  for (const member& node : members) {
    const auto found =
        std::ranges::find(instances_, node.id, [](const instance& each) { return each.worker.node; });
    if (found == instances_.end() || !found->report) continue;
    address at{terms_.host, static_cast<std::uint16_t>(found->port)};
    if (at.host == "0.0.0.0" || at.host == "::")
      at.host = node.address.empty() ? address{}.host : address::parse(node.address).host;
    all.push_back(fmt::format("{}://{}", has_tls_ ? "https" : "http", to_string(at)));
  }
  return all;
}

ingress_set::instance* ingress_set::find(endpoint worker) {
  const auto found = std::ranges::find(instances_, worker, &instance::worker);
  return found == instances_.end() ? nullptr : &*found;
}

}  // namespace troupe::detail
