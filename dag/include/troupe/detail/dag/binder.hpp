#pragma once

// The typed layer of binding: checks and encodes the arguments of every builder's `bind`.

#include <concepts>
#include <source_location>
#include <utility>

#include "troupe/deployment.hpp"
#include "troupe/node.hpp"

namespace troupe::detail {
namespace dag {

template <std::size_t Index, class Parameters, class Given>
void bind_argument(binding& made, const Given& given, std::string_view label = {}) {
  using Parameter = typename Parameters::template at<Index>;
  if constexpr (is_instance<Given, named_argument>) {
    bind_argument<Index, Parameters>(made, given.argument, given.label);
  } else if constexpr (gathered_as<Given, Parameter>) {
    const auto add = [&](const auto& item) { return made.gather(inside_of(item), Parameters::size); };
    made.add({encode_gathered<Parameter>(given, large_values::on_heap, add)}, label);
  } else if constexpr (std::derived_from<Given, any_node>) {
    check_argument<Index + 1, Parameter, Given, decodes_as<typename Given::value_type, Parameter>>();
    made.add(inside_of(given), label);
  } else {
    made.add(make_argument<Index, Parameter>(given, large_values::on_heap), label);
  }
}

template <class Parameters, class... Given>
binding make_binding(function_id function, std::source_location where, const Given&... given) {
  binding made{function, source_line(where)};
  if constexpr (check_argument_count<sizeof...(Given)>(Parameters{})) {
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      (bind_argument<Index, Parameters>(made, given), ...);
    }(std::index_sequence_for<Given...>{});
  }
  return made;
}

template <class T>
concept heavy = !(std::is_void_v<T> || std::is_trivially_destructible_v<T> || is_instance<T, ref> ||
                  is_instance<T, handle>);

template <class Given>
struct stands_for {
  using type = Given;
};
template <std::derived_from<any_node> Node>
struct stands_for<Node> {
  using type = typename Node::value_type;
};
template <std::derived_from<any_node> Node>
struct stands_for<std::vector<Node>> {
  using type = std::vector<typename Node::value_type>;
};
template <class T>
struct stands_for<named_argument<T>> : stands_for<T> {};

template <std::size_t Index, class Whole>
std::tuple_element_t<Index, Whole> part(Whole whole) {
  return std::get<Index>(std::move(whole));
}

template <class Class, vertex_kind Kind>
struct instance_binder {
  template <class... Given>
  static bound_actor<Class> bind(const actor_spec& spec, std::source_location where, const Given&... given) {
    using parameters = constructor_parameters<Class, typename stands_for<Given>::type...>;
    return bound_actor<Class>{bind_with_actor(
        make_binding<parameters>(constructor_id_of<Class, parameters>, where, given...), Kind, spec)};
  }
};

template <class Class, auto Method>
struct method_binder {
  template <class Actor, class... Given>
  static node<result_of<Method>> bind(const Actor& actor, const method_options& options,
                                      std::source_location where, const Given&... given) {
    return node<result_of<Method>>{bind_method(
        make_binding<parameters_of<Method>>(method_id_of<Class, Method>, where, given...), actor, options)};
  }
};

}  // namespace dag

template <class Class>
struct binder<actor_builder<Class>> : dag::instance_binder<Class, dag::vertex_kind::actor> {};

template <class Class>
struct binder<deployment_builder<Class>> : dag::instance_binder<Class, dag::vertex_kind::deployment> {};

template <auto F>
struct binder<task_builder<F>> {
  template <class... Given>
  static node<result_of<F>> bind(const task_options& options, std::source_location where,
                                 const Given&... given) {
    return node<result_of<F>>{
        dag::bind_task(dag::make_binding<parameters_of<F>>(function_id_of<F>, where, given...), options,
                       dag::heavy<result_of<F>>)};
  }
};

template <auto F>
struct binder<function_deployment_builder<F>> {
  template <class... Given>
  static node<result_of<F>> bind(const actor_spec& spec, std::source_location where, const Given&... given) {
    return node<result_of<F>>{
        dag::bind_with_actor(dag::make_binding<parameters_of<F>>(function_id_of<F>, where, given...),
                             dag::vertex_kind::deployed_function, spec)};
  }
};

template <class Class, auto Method>
struct binder<method_builder<Class, Method>> : dag::method_binder<Class, Method> {};

template <class Class, auto Method>
struct binder<bound_method_builder<Class, Method>> : dag::method_binder<Class, Method> {};

}  // namespace troupe::detail

namespace troupe {

/// A tuple with a node for each part of a tuple, a pair or an array. A pure task picks each.
template <detail::tuple_like Whole>
[[nodiscard]] auto split(const node<Whole>& whole,
                         std::source_location where = std::source_location::current()) {
  return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    return std::tuple{task<detail::dag::part<Index, Whole>>({.pure = true}, where).bind(whole)...};
  }(std::make_index_sequence<std::tuple_size_v<Whole>>{});
}

}  // namespace troupe
