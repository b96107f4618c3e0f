#pragma once

#include <source_location>
#include <string>
#include <utility>

#include "troupe/actor.hpp"

namespace troupe {

struct deployment_options {
  /// They are spread over the nodes, and one that dies is replaced.
  number<int> replicas = 1;
  /// Reserved by each replica.
  number<double> cpus = 0;
  number<double> gpus = 0;
  number<std::int64_t> memory_bytes = 0;
  resource_amounts resources{};
};

namespace detail {

/// All but the constructor and its arguments. Throws `input_error` for an option out of range.
actor_spec make_deployment_spec(std::string label, const deployment_options& options);

}  // namespace detail

template <class Class>
struct deployment_builder {
  /// Starts the replicas. Each call on the handle goes to one of them, in no promised order.
  template <class... Arguments>
  [[nodiscard]] handle<Class> remote(const Arguments&... arguments) const {
    return detail::start_instance<Class>(spec(), arguments...);
  }

  /// Makes the deployment a node of a DAG. It starts with the first execution that reaches it.
  template <class... Arguments>
  [[nodiscard]] auto bind(const Arguments&... arguments) const {
    return detail::binder<deployment_builder>::bind(*this, arguments...);
  }

  detail::actor_spec spec() const {
    return detail::make_deployment_spec(detail::plain_name(detail::type_name<Class>), options);
  }

  deployment_options options;
  std::source_location where;
};

template <auto F>
struct function_deployment_builder {
  /// Starts the replicas. Call the function with the handle's `remote`.
  [[nodiscard]] function_handle<F> remote() const { return function_handle<F>{detail::start_actor(spec())}; }

  /// Makes a call of the function a node of a DAG, served by replicas of its own.
  template <class... Arguments>
  [[nodiscard]] auto bind(const Arguments&... arguments) const {
    return detail::binder<function_deployment_builder>::bind(*this, arguments...);
  }

  detail::actor_spec spec() const {
    return detail::make_deployment_spec(detail::function_of(detail::function_id_of<F>).name, options);
  }

  deployment_options options;
  std::source_location where;
};

template <class Class>
[[nodiscard]] deployment_builder<Class> deployment(
    deployment_options options = {}, std::source_location where = std::source_location::current()) {
  return {std::move(options), where};
}

template <auto F>
[[nodiscard]] function_deployment_builder<F> deployment(
    deployment_options options = {}, std::source_location where = std::source_location::current()) {
  return {std::move(options), where};
}

}  // namespace troupe
