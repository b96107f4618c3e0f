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
/// How long a closing ingress gets on top of its request timeout.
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
  for (const member& each : members) {
    if (!each.is_draining) nodes.insert(to_string(each.id));
  }
  std::erase_if(instances_,
                [&](const instance& each) { return nodes.erase(each.node) == 0 && each.lease == 0; });
  for (const std::string& newcomer : nodes) instances_.push_back({.node = newcomer, .port = terms_.port});
}

void ingress_set::publish(const version_spec& spec) {
  routes_ = {routes_.generation + 1, spec};
  for (const instance& each : instances_) {
    if (each.report) objects_.send(each.worker, routes_);
  }
}

void ingress_set::set_health(bool is_healthy) {
  if (std::exchange(is_healthy_, is_healthy) == is_healthy) return;
  for (const instance& each : instances_) {
    if (each.report) out_.send(each.worker, health_changed{is_healthy});
  }
}

void ingress_set::close() {
  is_closed_ = true;
  closed_by_ =
      out_.now() + std::chrono::ceil<std::chrono::seconds>(routes_.spec.http.timeout) + closing_grace;
  routes_ = {};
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

void ingress_set::kill_if_overdue() {
  if (out_.now() < closed_by_) return;
  closed_by_ = never;
  for (const instance& each : instances_) {
    if (each.worker)
      out_.send(service_at(each.worker.node, port::scheduler), lease_returned{each.worker, true});
  }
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
  vacate(*found, failure_in(reply.result));
  if (was_chance) problem_.reset();
  found->port = terms_.port;
}

void ingress_set::on_gone(endpoint from, const gone& death) {
  if (job_ && has_value(job_) && from == terms_of(*job_).program) job_ = nullptr;
  if (instance* const found = find(from))
    vacate(*found, {failure_kind::worker_died,
                    fmt::format("its ingress, worker {}, {}", to_string(from), death.reason)});
}

void ingress_set::vacate(instance& left, const failure& cause) {
  if (!left.is_leaving) problem_ = cause;
  left = {.node = left.node, .port = left.port, .next_start = left.next_start};
}

bool ingress_set::on_report(endpoint worker, const ingress_reported& report) {
  instance* const found = find(worker);
  if (!found) return false;
  if (!found->report && routes_.generation > 0) {
    objects_.send(worker, routes_);
    out_.send(worker, health_changed{is_healthy_});
  }
  if (!found->report && found->is_leaving) out_.send(worker, ingress_closed{});
  found->port = report.port;
  found->report = {report.port, report.adopted, report.oldest};
  return true;
}

bool ingress_set::are_listening() const {
  return !instances_.empty() &&
         std::ranges::all_of(instances_, [](const instance& each) { return each.report.has_value(); });
}

bool ingress_set::have_adopted() const {
  return std::ranges::all_of(instances_, [&](const instance& each) {
    return !each.report || each.report->adopted == routes_.generation;
  });
}

bool ingress_set::have_left_older() const {
  return std::ranges::all_of(instances_, [&](const instance& each) {
    return !each.report || each.report->oldest == routes_.generation;
  });
}

bool ingress_set::have_closed() const {
  return is_closed_ && std::ranges::none_of(
                           instances_, [](const instance& each) { return static_cast<bool>(each.worker); });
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
    all.push_back(fmt::format("{}://{}", routes_.spec.http.key.empty() ? "http" : "https", to_string(at)));
  }
  return all;
}

ingress_set::instance* ingress_set::find(endpoint worker) {
  const auto found = std::ranges::find(instances_, worker, &instance::worker);
  return found == instances_.end() ? nullptr : &*found;
}

}  // namespace troupe::detail
