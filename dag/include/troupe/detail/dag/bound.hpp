#pragma once

// The untyped core of binding. Each function here throws `input_error` for a graph that could never run.

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "troupe/detail/actor.hpp"
#include "troupe/detail/dag/graph.hpp"
#include "troupe/detail/dag/inputs.hpp"
#include "troupe/handle.hpp"

namespace troupe::detail::dag {

/// A bound node, which keeps the nodes that it depends on alive.
class bound;
using bound_ptr = std::shared_ptr<bound>;

struct bound_argument {
  argument fixed{};    ///< On the heap, so that binding needs no cluster.
  bound_ptr source{};  ///< If set, its value is passed instead of `fixed`.
  std::string label{};
};

/// The arguments of one `bind`. The members are out of line, which saves users much compile time.
struct binding {
  binding(function_id called, std::string line);
  binding(binding&&) noexcept;
  ~binding();

  void add(argument fixed, std::string_view label);
  void add(const bound_ptr& node, std::string_view label);
  /// For an item of the container that is to be added next. Returns the position of the item's own argument,
  /// which comes after a place for each of the function's `parameters`.
  std::size_t gather(const object& awaited, std::size_t parameters);
  std::size_t gather(const bound_ptr& node, std::size_t parameters);

  function_id function{};  ///< For an actor or a deployment, the constructor.
  std::vector<bound_argument> arguments{};
  std::string source{};         ///< As `source_line` gives it.
  std::vector<value> unseen{};  ///< Further arguments, which drawings leave out.
  std::vector<bound_argument> gathered{};
  std::vector<std::uint32_t> gathered_into{};
  std::size_t first_gathered = 0;
};

/// Returns a node for each input. `names` has a name for each, or is empty.
std::vector<bound_ptr> declare_inputs(std::vector<declared_input> types,
                                      const std::vector<std::string_view>& names);

/// For a language that declares no inputs. `execute` then needs a value for each input up to the last used.
bound_ptr declare_open_inputs();
bound_ptr bind_input(const bound_ptr& all, std::uint32_t position, std::string name);

bound_ptr bind_constant(argument fixed, std::string source);
bound_ptr bind_outputs(const std::vector<bound_ptr>& results);
/// A result is heavy if its type can hold any amount of data.
bound_ptr bind_task(binding written, const task_options& options, bool has_heavy_result);
/// `kind` is `actor`, `deployment` or `deployed_function`.
bound_ptr bind_with_actor(binding written, vertex_kind kind, const actor_spec& given);
bound_ptr bind_method(binding written, const bound_ptr& actor, const method_options& options);
bound_ptr bind_method(binding written, const object& live_actor, const method_options& options);

void rename(const bound_ptr& node, std::string_view name);

/// Makes the call `node` wait for the call `earlier`, in every graph that reaches `node`.
void order_after(const bound_ptr& node, const bound_ptr& earlier);

/// Each pair is a method call and an earlier call on the same actor, which the graph of `root` must run too.
/// The pairs replace those that `root` had, and do not affect other roots.
void set_previous_calls(const bound_ptr& root, const std::vector<std::pair<bound_ptr, bound_ptr>>& pairs);

/// `root` and all that it depends on, in the order bound.
graph flatten(const bound& root);

/// Returns at once, with a pending result for each output.
std::vector<object> execute(const bound& root, std::span<const given_input> inputs);

}  // namespace troupe::detail::dag
