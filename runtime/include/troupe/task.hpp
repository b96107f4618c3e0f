#pragma once

#include <map>
#include <source_location>
#include <string>
#include <utility>

#include "troupe/detail/signature.hpp"
#include "troupe/number.hpp"
#include "troupe/ref.hpp"

namespace troupe {

/// Amounts of the resources that nodes declare with `troupe start --resource`.
using resource_amounts = std::map<std::string, number<double>>;

struct task_options {
  /// How often to run the task again after its worker or node died.
  number<int> max_retries = 3;
  /// Promises that the result depends on the arguments alone and that the call has no other effect.
  bool pure = false;
  number<double> cpus = 1;
  resource_amounts resources{};
  /// The id of the node to run on, as `this_node` and `nodes` give it.
  std::string node{};
};

namespace detail {

/// Throws `input_error` for an amount that is negative or not finite.
demand make_demand(double cpus, const resource_amounts& resources, const std::string& node);

call make_task_call(function_id function, const task_options& options, std::vector<argument> arguments);

}  // namespace detail

template <auto F>
struct task_builder {
  /// Starts the task and returns at once. A ref may stand in for any argument.
  template <class... Arguments>
  ref<detail::result_of<F>> remote(const Arguments&... arguments) const {
    return ref<detail::result_of<F>>{detail::submit(detail::make_task_call(
        detail::function_id_of<F>, options, detail::make_arguments<detail::parameters_of<F>>(arguments...)))};
  }

  /// Makes the call a node of a DAG instead of starting it.
  template <class... Arguments>
  [[nodiscard]] auto bind(const Arguments&... arguments) const {
    return detail::binder<task_builder>::bind(*this, arguments...);
  }

  task_options options;
  std::source_location where;
};

/// The function `F`, or a lambda without captures, as a task.
template <auto F>
[[nodiscard]] task_builder<F> task(task_options options = {},
                                   std::source_location where = std::source_location::current()) {
  return {std::move(options), where};
}

}  // namespace troupe
