#pragma once

#include <variant>

#include "actors/messages/applications.hpp"
#include "http/tls.hpp"

namespace troupe::detail {

/// One generation of an application's routes. A request keeps the table that it began with.
class route_table {
public:
  explicit route_table(routes_published published);

  /// Returns the request's route, or the response if no route needs to run. Reads only the head.
  std::variant<const route_spec*, http_response> resolve(const http_request& head, bool is_healthy) const;

  std::uint64_t generation() const { return generation_; }
  const version_spec& spec() const { return spec_; }
  /// Null for plain HTTP.
  const tls_context& tls() const { return tls_; }
  bool is_authorised(const http_request& head) const;
  const route_spec* find(std::string_view path) const;

private:
  std::uint64_t generation_;
  version_spec spec_;
  tls_context tls_;
  std::map<std::string_view, const route_spec*> by_path_;
  std::string openapi_;
};

}  // namespace troupe::detail
