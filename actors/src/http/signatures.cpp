#include "http/signatures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace troupe::detail {
namespace {

void check_path(const std::string& path) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) ||
           std::string_view{"/-._~:@"}.find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!path.starts_with('/') || (path.size() > 1 && path.ends_with('/')) ||
      !std::ranges::all_of(path, is_allowed)) {
    throw input_error{fmt::format(
        "a route begins with '/', ends without one, and has only letters, digits and /-._~:@, unlike '{}'",
        path)};
  }
  if (path == fmt::format("{}{}", built_in_prefix, health_path) ||
      path == fmt::format("{}{}", built_in_prefix, openapi_path))
    throw input_error{fmt::format("the route {} is troupe's own", path)};
}

void require_json(const route_signature& route, shape_index root, const std::string& role) {
  std::set<shape_index> seen;
  for (std::vector unseen{root}; !unseen.empty();) {
    const shape_index index = unseen.back();
    unseen.pop_back();
    if (!seen.insert(index).second) continue;
    const shape& next = route.shapes[index];
    if (next.kind == shape_kind::request)
      throw input_error{fmt::format("{}: an http_request must be the only input", route.path)};
    if (next.kind == shape_kind::response)
      throw input_error{fmt::format("{}: an http_response must be the whole result", route.path)};
    if (next.kind == shape_kind::opaque || next.kind == shape_kind::stream || next.type == dtype::float16)
      throw input_error{
          fmt::format("{}: {} cannot be JSON, because of its {}", route.path, role, plain_name(next.name))};
    unseen.insert(unseen.end(), next.parts.begin(), next.parts.end());
  }
}

}  // namespace

void check_signatures(const std::vector<route_signature>& signatures) {
  if (signatures.empty()) throw input_error{"serve needs at least one route"};
  std::set<std::string_view> paths;
  for (const route_signature& route : signatures) {
    check_path(route.path);
    if (!paths.insert(route.path).second) throw input_error{fmt::format("two routes are {}", route.path)};
    for (std::size_t position = 0; !takes_request(route) && position < route.inputs.size(); ++position)
      require_json(route, route.inputs[position], "input " + name_of_input(route, position));
    const shape& result = route.shapes[route.result];
    if (result.kind != shape_kind::response && !is_exchange(route))
      require_json(route, streams(route) ? result.parts.front() : route.result, "the result");
  }
}

bool takes_request(const route_signature& route) {
  return is_exchange(route) ||
         (route.inputs.size() == 1 && route.shapes[route.inputs.front()].kind == shape_kind::request);
}

bool is_exchange(const route_signature& route) {
  return route.shapes[route.result].kind == shape_kind::exchange;
}

bool takes_lone_tensor(const route_signature& route) {
  return route.inputs.size() == 1 && route.shapes[route.inputs.front()].kind == shape_kind::tensor;
}

bool streams(const route_signature& route) {
  return route.shapes[route.result].kind == shape_kind::stream;
}

std::string name_of_input(const route_signature& route, std::size_t position) {
  return route.input_names.empty() ? std::to_string(position) : route.input_names[position];
}

std::vector<std::string_view> fields_of(const shape& record) {
  std::vector<std::string_view> names;
  for (std::string_view rest = record.field_names; !rest.empty(); rest.remove_prefix(names.back().size() + 1))
    names.push_back(rest.substr(0, rest.find(',')));
  return names;
}

bool is_real(dtype type) {
  return type == dtype::float32 || type == dtype::float64;
}

bool is_object_key(const shape& key) {
  return key.kind == shape_kind::text ||
         (key.kind == shape_kind::number && key.type != dtype::boolean && !is_real(key.type));
}

}  // namespace troupe::detail
