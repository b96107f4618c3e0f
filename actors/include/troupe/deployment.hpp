#pragma once

#include <source_location>
#include <string>
#include <utility>

#include "troupe/actor.hpp"

namespace troupe {

/// Wraps a method or function that maps a vector to a vector, wherever a method or function may be named.
/// Each call then passes one element and gets one back, and a replica runs many calls as one batch.
template <auto F>
inline constexpr detail::batch_of<F> batched{};

namespace detail {

/// Leaves out the constructor and its arguments. Throws `input_error` for an option out of range.
actor_spec make_deployment_spec(std::string_view label, const deployment_options& options,
                                std::optional<function_id> check_health = {},
                                std::optional<function_id> reconfigure = {});
void reconfigure_deployment(const object& deployment, argument configuration);

}  // namespace detail

template <class Class>
class deployment_builder {
public:
  deployment_builder(deployment_options&& options, std::source_location where)
      : options_{std::move(options)}, where_{where} {}

  /// Starts the replicas. Each call on the handle goes to one of them, in no promised order.
  template <class... Arguments>
  [[nodiscard]] handle<Class> remote(const Arguments&... arguments) const {
    return detail::start_instance<Class>(spec(), arguments...);
  }

  /// Makes the deployment a node of a DAG. It starts with the first execution that reaches it.
  template <class... Arguments>
  [[nodiscard]] auto bind(const Arguments&... arguments) const {
    return detail::binder<deployment_builder>::bind(spec(), where_, arguments...);
  }

private:
  detail::actor_spec spec() const {
    std::optional<detail::function_id> check_health;
    std::optional<detail::function_id> reconfigure;
    if constexpr (requires { &Class::check_health; }) {
      static_assert(std::is_void_v<detail::result_of<&Class::check_health>> &&
                        detail::parameters_of<&Class::check_health>::size == 0,
                    "write void check_health(), and have it throw if the replica is not well");
      check_health = detail::method_id_of<Class, &Class::check_health>;
    }
    if constexpr (requires { &Class::reconfigure; })
      reconfigure = detail::method_id_of<Class, &Class::reconfigure>;
    return detail::make_deployment_spec(detail::plain_name(detail::type_name<Class>), options_, check_health,
                                        reconfigure)
        .from(where_);
  }

  deployment_options options_;
  std::source_location where_;
};

template <auto F>
class function_deployment_builder {
public:
  function_deployment_builder(deployment_options&& options, std::source_location where)
      : options_{std::move(options)}, where_{where} {}

  /// Starts the replicas. Call the function with the handle's `remote`.
  [[nodiscard]] function_handle<F> remote() const { return function_handle<F>{detail::start_actor(spec())}; }

  /// Makes a call of the function a node of a DAG, served by replicas of its own.
  template <class... Arguments>
  [[nodiscard]] auto bind(const Arguments&... arguments) const {
    return detail::binder<function_deployment_builder>::bind(spec(), where_, arguments...);
  }

private:
  detail::actor_spec spec() const {
    return detail::make_deployment_spec(detail::function_of(detail::function_id_of<F>).name, options_)
        .from(where_);
  }

  deployment_options options_;
  std::source_location where_;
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

template <detail::capturing F>
void deployment(deployment_options options = {});

/// Changes a live deployment, and returns without waiting for its replicas to start or drain.
void scale(const any_handle& deployment, const scaling& changes);

/// Calls `Class::reconfigure` on one replica at a time, with no other call running there, and on replicas
/// that start later. If the method throws, so does this, and the earlier configuration stays in force.
template <class Class, class Configuration>
void reconfigure(const handle<Class>& deployment, const Configuration& configuration) {
  detail::reconfigure_deployment(
      detail::inside_of(deployment),
      detail::make_arguments<detail::parameters_of<&Class::reconfigure>>(configuration).front());
}

}  // namespace troupe
