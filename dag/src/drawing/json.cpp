#include "drawing/json.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "drawing/words.hpp"

namespace troupe::detail::dag {
namespace {

using json = nlohmann::ordered_json;

constexpr int json_version = 1;

json as_json(const run_figures& ran) {
  return {{"nodes", ran.nodes},
          {"calls", ran.calls},
          {"duration_ns", ran.duration_ns},
          {"result_bytes", ran.result_bytes},
          {"retries", ran.retries},
          {"failures", ran.failures},
          {"note", ran.note}};
}

json as_json(const vertex& drawn) {
  json out{{"id", drawn.id},
           {"name", drawn.name},
           {"kind", kind_name(drawn.kind)},
           {"detail", drawn.detail},
           {"source", drawn.source}};
  if (drawn.ran) out["run"] = as_json(*drawn.ran);
  return out;
}

json as_json(const edge& drawn, const vertex& from, const vertex& to) {
  const bool is_argument = drawn.role == edge_role::argument;
  json out{{"from", from.id},
           {"to", to.id},
           {"label", drawn.label},
           {"role", is_argument ? "argument" : "callee"}};
  if (is_argument) out["position"] = drawn.position;
  return out;
}

}  // namespace

std::string write_json(const graph& drawn) {
  json nodes = json::array();
  json edges = json::array();
  for (const vertex& each : drawn.vertices) {
    nodes.push_back(as_json(each));
    for (const edge& input : each.inputs) edges.push_back(as_json(input, drawn.vertices[input.from], each));
  }
  const json whole{{"version", json_version},
                   {"title", drawn.title},
                   {"stage", drawn.stage},
                   {"nodes", std::move(nodes)},
                   {"edges", std::move(edges)}};
  return whole.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

}  // namespace troupe::detail::dag
