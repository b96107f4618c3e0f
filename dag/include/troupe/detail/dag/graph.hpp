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

#include <map>
#include "troupe/detail/call.hpp"

namespace troupe::detail::dag {

using vertex_index = std::uint32_t;

/// Stored by number, so new kinds go last.
enum class vertex_kind : std::uint8_t {
  input,              ///< All the arguments of an execution.
  item,               ///< One argument of an execution.
  task,               ///< A call of a function on any worker.
  actor,              ///< An instance that lives across executions.
  deployment,         ///< The replicas of a class.
  method,             ///< A call on an actor or a deployment.
  deployed_function,  ///< A call of a function on replicas of its own.
  dataset_operator,   ///< A step of a dataset plan.
  constant,           ///< A value that all executions share.
  outputs,            ///< A root whose results are those of its inputs.
  put,                ///< Only in a job's graph.
};

/// The name of the item that is a Python DAG's whole input. Drawings show it as the input itself.
inline constexpr std::string_view whole_input_name = "input[:]";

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
  callee,         ///< From the actor or deployment that a method runs on.
  after,          ///< From a call that must have succeeded first. No value is passed.
  previous_call,  ///< From an earlier call on the same actor, which runs first whatever its outcome.
  // These are only in a job's graph.
  nested,    ///< From a ref or a handle inside an argument.
  returned,  ///< From a ref or a handle inside the result.
  started,   ///< From the call that made this one.
};

constexpr bool only_orders(edge_role role) {
  return role == edge_role::after || role == edge_role::previous_call;
}

struct edge {
  vertex_index from = 0;
  std::string label{};
  edge_role role = edge_role::argument;
  std::uint32_t position = 0;  ///< The argument that the edge fills, or the input that an item picks.
};

/// What a vertex did in one run, over all its calls.
struct run_figures {
  std::vector<std::string> nodes{};  ///< Where the calls ran: sorted and distinct.
  std::int64_t calls = 0;            ///< 0 if the vertex never ran.
  std::int64_t duration_ns = 0;
  std::uint64_t result_bytes = 0;
  std::int64_t retries = 0;
  std::int64_t failures = 0;
  std::string note{};                ///< A further line for drawings, such as `2708 rows`.
  std::string error{};               ///< The message of the first failure.
  std::vector<fused_stage> parts{};  ///< The finished stages of a fused call.

  std::int64_t median_ns = 0;  ///< These two are 0 if they are not known.
  std::int64_t slowest_ns = 0;
  std::int64_t queued_ns = 0;
  std::int64_t waited_ns = 0;   ///< For other calls. Not part of `duration_ns`.
  std::int64_t started_ns = 0;  ///< Of the first call to start, since the Unix epoch.
  std::int64_t ended_ns = 0;
  /// The calls that are not among `calls`, since they have not run to their end.
  std::map<call_state, std::int64_t> others{};
  /// Of a dataset's operator, whose calls do not say whether more are to come.
  std::optional<call_state> state{};

  /// The most noteworthy state of its calls, if it has any.
  std::optional<call_state> overall_state() const;
  /// Gives this state to the calls that are waiting or running.
  void end_unfinished(call_state as);
  void add(const call_timing& timing);
  void add(const run_figures& more);
  void add_node(const std::string& node);
};

/// A vertex of the graph as it was built.
struct origin {
  std::string name{};
  std::string function{};
  std::string source{};
};

struct vertex {
  vertex_kind kind = vertex_kind::task;
  std::string name{};  ///< Unique in its graph, and the same in every stage.
  /// Lines to draw under the name. Each pass writes a call's anew from its arguments. A fused call's names
  /// its parts, and is also its label.
  std::string detail{};
  std::string source{};  ///< As `source_line` gives it, or empty.
  std::vector<edge> inputs{};
  /// What it takes to run the vertex, known to the module that made it. Never drawn or recorded.
  std::any payload{};
  std::string function{};            ///< The short name of the function called, if any.
  std::vector<origin> origins{};     ///< The built vertices that this one replaces, if any.
  std::vector<std::string> parts{};  ///< The names of the calls that were fused into it, in order.
  std::string placement{};           ///< Where the vertex runs, in words, if a pass decided that.
  std::uint64_t group = 0;           ///< In a job's graph, the id of its calls' group.
  std::string scope{};               ///< In a job's graph, the DAG or dataset that it is part of.
};

struct graph {
  std::string title{};
  /// Every vertex comes after its inputs, except in a job's graph, where groups of calls may form cycles.
  /// Calls on one actor run in this order.
  std::vector<vertex> vertices{};
  vertex_index root = 0;

  /// Appends a vertex and makes it the root. Its inputs must be in the graph already.
  vertex_index add(vertex next);
};

/// Makes names unique by appending `_1`, `_2` and so on. The vertices in `first` get the first choice.
void number_repeated_names(graph& whole, const std::vector<vertex_index>& first = {});

/// Records that `successor` replaces `gone`, and every vertex that `gone` replaced.
void inherit_origins(vertex& successor, const vertex& gone);

/// Such as `main.cpp:12`. Folders are left out, so that drawings do not depend on where a program was built.
std::string source_line(const std::source_location& where);

}  // namespace troupe::detail::dag
