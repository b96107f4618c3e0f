#include "ingress/route_table.hpp"

#include <openssl/crypto.h>
#include <strings.h>

#include "actors/http/responses.hpp"
#include "http/signatures.hpp"
#include "ingress/openapi.hpp"

namespace troupe::detail {
namespace {

http_response with_header(http_response response, const char* name, const char* content) {
  response.headers[name] = content;
  return response;
}

/// The plain path of the built-in route that answers, or empty.
std::string_view built_in_for(std::string_view path, bool has_own_route) {
  if (path.starts_with(built_in_prefix)) {
    path.remove_prefix(built_in_prefix.size());
  } else if (has_own_route) {
    return {};
  }
  return path == health_path || path == openapi_path ? path : std::string_view{};
}

}  // namespace

route_table::route_table(routes_published published)
    : generation_{published.generation},
      spec_{std::move(published.spec)},
      tls_{spec_.http.key.empty() ? nullptr : make_tls_context(spec_.http.certificate, spec_.http.key)},
      openapi_{describe_in_openapi(spec_)} {
  for (const route_spec& each : spec_.routes) by_path_.emplace(each.signature.path, &each);
}

std::variant<const route_spec*, http_response> route_table::resolve(const http_request& head,
                                                                    bool is_healthy) const {
  const route_spec* const route = find(head.path);
  const std::string_view built_in = built_in_for(head.path, route != nullptr);
  if (built_in != health_path && !is_authorised(head))
    return with_header(refusal(401, "the request needs the right bearer token"), "WWW-Authenticate",
                       "Bearer");
  const bool only_reads = head.method == "GET" || head.method == "HEAD";
  if (!built_in.empty()) {
    if (!only_reads) return with_header(refusal(405, "use GET"), "Allow", "GET, HEAD");
    if (built_in == openapi_path) return json_response(200, openapi_);
    return is_healthy ? json_response(200, R"({"status":"ok"})") : outage_refusal();
  }
  if (!route) return refusal(404, "there is no such route");
  if (takes_request(route->signature) || only_reads || head.method == "POST") return route;
  return with_header(refusal(405, "use GET or POST"), "Allow", "GET, HEAD, POST");
}

bool route_table::is_authorised(const http_request& head) const {
  constexpr std::string_view scheme = "Bearer ";
  const std::string& token = spec_.http.token;
  if (token.empty()) return true;
  const auto header = head.headers.find("authorization");
  if (header == head.headers.end() || strncasecmp(header->second.c_str(), scheme.data(), scheme.size()) != 0)
    return false;
  const std::string_view given = std::string_view{header->second}.substr(scheme.size());
  return given.size() == token.size() && CRYPTO_memcmp(given.data(), token.data(), token.size()) == 0;
}

/// The route with that path, or else the nearest above it that takes raw requests.
const route_spec* route_table::find(std::string_view path) const {
  if (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  for (bool is_whole = true; path.starts_with('/'); is_whole = false) {
    const auto found = by_path_.find(path);
    if (found != by_path_.end() && (is_whole || takes_request(found->second->signature)))
      return found->second;
    if (path == "/") break;
    path = path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
  }
  return nullptr;
}

}  // namespace troupe::detail
