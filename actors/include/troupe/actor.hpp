#pragma once

#include <source_location>
#include <string>
#include <utility>

#include "troupe/handle.hpp"
#include "troupe/task.hpp"

namespace troupe {

struct actor_options {
  /// Lets any process of the job reach the actor through `find_actor`, for as long as it lives.
  std::string name{};
  /// How often to construct it again after its worker or node died; -1 for no limit.
  number<int> max_restarts = 0;
  /// Reserved for its whole life.
  number<double> cpus = 0;
  resource_amounts resources{};
  /// The id of the node to run on. Without one, actors take turns over the nodes.
  std::string node{};
};

namespace detail {

/// All but the constructor and its arguments. Throws `input_error` for an option out of range.
actor_spec make_actor_spec(std::string label, const actor_options& options);

template <class Class, class... Arguments>
handle<Class> start_instance(actor_spec spec, const Arguments&... arguments) {
  using parameters = constructor_parameters<Class, Arguments...>;
  spec.constructor = constructor_id_of<Class, parameters>;
  spec.arguments = make_arguments<parameters>(arguments...);
  return handle<Class>{start_actor(std::move(spec))};
}

}  // namespace detail

template <class Class>
struct actor_builder {
  /// Constructs a `Class` in a worker of its own. Returns at once; a failure shows in the first call.
  template <class... Arguments>
  [[nodiscard]] handle<Class> remote(const Arguments&... arguments) const {
    return detail::start_instance<Class>(spec(), arguments...);
  }

  /// Makes the actor a node of a DAG. It starts with the first execution that reaches it.
  template <class... Arguments>
  [[nodiscard]] auto bind(const Arguments&... arguments) const {
    return detail::binder<actor_builder>::bind(*this, arguments...);
  }

  detail::actor_spec spec() const {
    return detail::make_actor_spec(detail::plain_name(detail::type_name<Class>), options);
  }

  actor_options options;
  std::source_location where;
};

template <class Class>
[[nodiscard]] actor_builder<Class> actor(actor_options options = {},
                                         std::source_location where = std::source_location::current()) {
  return {std::move(options), where};
}

/// Throws `input_error` if the job has no such actor, or if it is of another class.
template <class Class>
handle<Class> find_actor(const std::string& name) {
  return handle<Class>{detail::find_actor_named(name, detail::plain_name(detail::type_name<Class>))};
}

}  // namespace troupe
