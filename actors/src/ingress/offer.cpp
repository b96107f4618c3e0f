// A program's side of serving. Only an executable that links this file has the ingress in it.

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "actors/http/responses.hpp"
#include "applications/manager_address.hpp"
#include "base/ranges.hpp"
#include "http/signatures.hpp"
#include "http/tls.hpp"
#include "ingress/ingress.hpp"
#include "supervision/creation_spec.hpp"
#include "supervision/forked_job.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t name_size_max = 64;
constexpr std::size_t pem_bytes_max = 1 << 20;

const function_id ingress_function = register_function("the ingress", [](const invocation& call) {
  run_ingress(decode<ingress_orders>(call.arguments.front()));
  return value{};
});

std::string read_pem(const std::string& path) {
  if (path.empty()) return {};
  std::ifstream file{path, std::ios::binary};
  if (!file) throw input_error{fmt::format("{}: {}", path, std::generic_category().message(errno))};
  std::string text(pem_bytes_max, '\0');
  text.resize(file.read(text.data(), std::ssize(text)).gcount());
  if (text.find("-----BEGIN") == std::string::npos)
    throw input_error{
        path +
        " is not a PEM file: it must be ASCII text with a line that starts -----BEGIN, not DER or UTF-16"};
  return text;
}

http_terms http_terms_in(const serve_options& options) {
  if (options.tls_certificate.empty() != options.tls_key.empty())
    throw input_error{"give both tls_certificate and tls_key, or neither"};
  if (std::ranges::any_of(options.token, [](char c) { return c <= ' ' || c > '~'; }))
    throw input_error{"a token must be of visible ASCII characters, with no space or line break"};
  real_within("timeout, in seconds,", options.timeout.count(), 0.001, http_terms::endless.count());
  http_terms terms{
      options.token, read_pem(options.tls_certificate), read_pem(options.tls_key), options.timeout,
      static_cast<std::uint64_t>(within("max_body_bytes", options.max_body_bytes, 0, buffered_bytes_max))};
  if (!terms.key.empty()) refuse_if_expired(make_tls_context(terms.certificate, terms.key));
  return terms;
}

listening_terms listening_terms_in(const serve_options& options) {
  in6_addr parsed{};
  const char* const host = options.host == "localhost" ? "127.0.0.1" : options.host.c_str();
  if (*host && inet_pton(AF_INET, host, &parsed) != 1 && inet_pton(AF_INET6, host, &parsed) != 1)
    throw input_error{fmt::format("host must be an IP address, such as 0.0.0.0, not '{}'", host)};
  if (options.every_node && !options.node.empty())
    throw input_error{"give only one of the options node and every_node"};
  return {host, static_cast<int>(within("port", options.port, 0, UINT16_MAX)), options.node,
          options.every_node};
}

void check_name(const serve_options& options) {
  const std::string& name = options.name;
  if (options.detached && name.empty()) throw input_error{"an application that is detached needs a name"};
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) || c == '-' || c == '_' || c == '.'; };
  if (name.size() > name_size_max || name.starts_with('-') || !std::ranges::all_of(name, is_allowed)) {
    throw input_error{
        fmt::format("an application's name takes up to {} letters, digits, '.', '_' and inner '-', not '{}'",
                    name_size_max, name)};
  }
}

std::vector<route_part> deployments_in(const std::vector<route_spec>& routes) {
  std::vector<route_part> all;
  std::set<object_id> seen;
  std::set<std::string> names;
  for (const route_spec& route : routes) {
    for (const auto& [name, held] : route.parts) {
      if (!is_deployment(held->id) || !seen.insert(held->id).second) continue;
      std::string unique = name;
      for (int repeat = 1; !names.insert(unique).second; ++repeat)
        unique = fmt::format("{}_{}", name, repeat);
      all.push_back({unique, held});
    }
  }
  return all;
}

/// Waits for what the manager does not track: actors, deployments that were running already, and constants.
void await_the_rest(const version_offered& offer) {
  std::set<object> actors;
  std::vector<object> awaited;
  for (const route_spec& route : offer.spec.routes) {
    std::ranges::copy_if(route.fixed_outputs, std::back_inserter(awaited),
                         [](const object& each) { return each != nullptr; });
    for (const route_part& each : route.parts) actors.insert(each.held);
    for (const step& each : route.steps.steps) {
      if (each.what.actor) actors.insert(each.what.actor);
      for (const argument& given : each.what.arguments) {
        if (given.awaited) awaited.push_back(given.awaited);
      }
    }
  }
  for (const route_part& each : offer.deployments) actors.erase(each.held);
  const auto active = current_process();
  active->with_caller([&](caller& calls) {
    for (const object& each : actors) {
      awaited.push_back(calls.submit(
          {.function = locate_function, .actor = each, .tries = {INT_MAX}, .reports_unread = false},
          {.process = active->self(), .job = active->job(), .is_recorded = false},
          "the start of an application"));
    }
  });
  if (wait_for(awaited, awaited.size(), to_timeout(offer.start_timeout)).size() < awaited.size()) {
    throw timeout_error{
        fmt::format("'{}' did not start: after {:g} s, its actors and constants were not all ready",
                    offer.spec.application, offer.start_timeout.count())};
  }
  for (const object& each : awaited) content_of(*each);
}

}  // namespace

object prepare_version(const serve_options& options, const std::vector<route_signature>& signatures) {
  check_name(options);
  http_terms_in(options);
  listening_terms_in(options);
  real_within("start_timeout, in seconds,", options.start_timeout.count(), 0.001, 1e6);
  check_signatures(signatures);

  const auto active = current_process();
  if (options.name.empty()) return nullptr;
  const std::optional<application_info> existing = find_application(*active, options.name).info;
  if (!options.detached && !(existing && existing->detached)) return nullptr;
  object job = active->with_objects([&](object_table& objects) {
    return fork_job(objects, active->job().program, fmt::format("(application '{}')", options.name));
  });
  get_value(job);
  return job;
}

application offer_version(const serve_options& options, std::vector<route_spec> routes, object job) {
  const auto active = current_process();
  for (const route_spec& each : routes) active->require_own(each.steps);
  version_offered offer{.spec = {.application = options.name.empty() ? "app-" + random_name() : options.name,
                                 .job = job ? terms_of(*job) : active->job(),
                                 .http = http_terms_in(options)},
                        .deployments = deployments_in(routes),
                        .listening = listening_terms_in(options),
                        .ingress = ingress_function,
                        .start_timeout = options.start_timeout};
  offer.spec.forked_job = std::move(job);
  offer.spec.routes = std::move(routes);
  await_the_rest(offer);
  return application{offer_to_manager(*active, std::move(offer))};
}

}  // namespace troupe::detail
