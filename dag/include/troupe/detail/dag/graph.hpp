#pragma once

// The one graph type. Bound calls and dataset plans both become one, and the same code draws and records it.
// Its parts are called vertices here, since a `node` is also a machine of the cluster.

#include <any>
#include <cstdint>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "troupe/detail/call.hpp"

namespace troupe::detail::dag {

/// A position in `graph::vertices`.
using vertex_index = std::uint32_t;

/// Stored by number, so new kinds go last.
enum class vertex_kind : std::uint8_t {
  input,              ///< All the arguments of an execution.
  item,               ///< One of them.
  task,               ///< A call of a function on any worker.
  actor,              ///< An instance that lives across executions.
  deployment,         ///< Replicas of one.
  method,             ///< A call on an actor or a deployment.
  deployed_function,  ///< A call of a function on replicas of its own.
  dataset_operator,   ///< A step of a dataset plan.
};

/// Whether each execution of a DAG makes one call for such a vertex.
constexpr bool is_call(vertex_kind kind) {
  return kind == vertex_kind::task || kind == vertex_kind::method || kind == vertex_kind::deployed_function;
}

constexpr bool is_actor(vertex_kind kind) {
  return kind == vertex_kind::actor || kind == vertex_kind::deployment;
}

/// Stored by number, so new roles go last.
enum class edge_role : std::uint8_t {
  argument,
  callee,  ///< From the actor or deployment that a method runs on.
};

struct edge {
  vertex_index from = 0;
  std::string label{};
  edge_role role = edge_role::argument;
  std::uint32_t position = 0;  ///< Of the argument that it fills, or of the input that an item picks.
};

/// What a vertex did in one run, over all its calls.
struct run_figures {
  std::vector<std::string> nodes{};  ///< Where they ran: sorted, each once.
  std::int64_t calls = 0;            ///< 0 if the vertex never ran.
  std::int64_t duration_ns = 0;
  std::uint64_t result_bytes = 0;
  std::int64_t retries = 0;
  std::int64_t failures = 0;
  std::string note{};  ///< A further line for drawings, such as `2708 rows`.

  /// Counts one more call, unless it never ran.
  void add(const call_timing& timing);
  void add_node(const std::string& node);
};

struct vertex {
  vertex_kind kind = vertex_kind::task;
  std::string name{};
  std::string detail{};  ///< Lines to draw under the name, such as constant arguments.
  std::string source{};  ///< As `source_line` gives it, or empty.
  std::vector<edge> inputs{};
  /// What it takes to run the vertex, known to the module that made it. Never drawn or recorded.
  std::any payload{};
  std::optional<run_figures> ran{};  ///< In the executed stage only.
  /// Set by `graph::add`. Unlike its index, it is the same in every stage and cut of a graph.
  std::uint32_t id = 0;
};

struct graph {
  std::string title{};
  std::string stage = "built";
  /// Every vertex comes after its inputs, and the last is the root. Calls on one actor run in this order.
  std::vector<vertex> vertices{};

  /// Appends a vertex whose inputs are there already.
  vertex_index add(vertex next);
};

/// Makes names unique by appending `_1`, `_2` and so on. The vertices in `first` get the first choice.
void number_repeated_names(graph& whole, const std::vector<vertex_index>& first = {});

/// The vertex called `name` with all that it depends on. Throws `input_error`, listing the names there are.
graph rooted_at(const graph& whole, std::string_view name);

/// Such as `main.cpp:12`. Folders are left out, so that drawings do not depend on where a program was built.
std::string source_line(const std::source_location& where);

}  // namespace troupe::detail::dag
