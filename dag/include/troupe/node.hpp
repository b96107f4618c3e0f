#pragma once

#include <concepts>
#include <source_location>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "troupe/detail/dag/bound.hpp"
#include "troupe/detail/dag/results.hpp"
#include "troupe/handle.hpp"

namespace troupe {

/// What all nodes of a DAG share. Copies are cheap and refer to the same node.
class any_node {
public:
  any_node() = default;
  explicit any_node(detail::dag::bound_ptr bound) : bound_{std::move(bound)} {}

  explicit operator bool() const { return bound_ != nullptr; }
  friend bool operator==(const any_node&, const any_node&) = default;

private:
  friend detail::access;

  const detail::dag::bound_ptr& inside() const;

  detail::dag::bound_ptr bound_;
};

/// Stands for a `T` that each execution computes once. Pass it to `bind` in place of the value.
template <class T>
class node : public any_node {
public:
  using value_type = T;
  using stands_in_for = T;
  using any_node::any_node;

  /// Renames this node and all its copies, for drawings and `troupe dump --root`.
  node name(std::string_view text) const {
    detail::dag::rename(detail::inside_of(*this), text);
    return *this;
  }

  /// Makes this call wait until `earlier` has succeeded, without taking its value. That changes this node and
  /// all its copies, and makes every root that reaches it run `earlier` too.
  node after(const any_node& earlier) const {
    detail::dag::order_after(detail::inside_of(*this), detail::inside_of(earlier));
    return *this;
  }

  /// Runs this node and what it depends on, after the enabled passes, and at once returns a `ref<T>`. Takes
  /// all the declared inputs, reached or not, and throws `input_error` if their number or types are wrong. A
  /// ref may stand in for any of them.
  template <class... Inputs>
  auto execute(const Inputs&... inputs) const {
    return detail::dag::results<T>::from(
        detail::dag::execute(*detail::inside_of(*this), detail::dag::give_all(inputs...)));
  }
};

template <class Class, auto Method>
class bound_method_builder {
  static_assert(std::derived_from<Class, typename detail::signature<std::decay_t<decltype(Method)>>::owner>,
                "this method belongs to another class than the bound actor's");

public:
  bound_method_builder(detail::dag::bound_ptr actor, const method_options& options,
                       std::source_location where)
      : actor_{std::move(actor)}, options_{options}, where_{where} {}

  /// Makes the call a node. Within an execution, the calls on one actor run in the order bound.
  template <class... Arguments>
  [[nodiscard]] auto bind(const Arguments&... arguments) const {
    return detail::binder<bound_method_builder>::bind(actor_, options_, where_, arguments...);
  }

private:
  detail::dag::bound_ptr actor_;
  method_options options_;
  std::source_location where_;
};

/// An actor or a deployment that starts with the first execution that reaches it. Its value is its handle.
template <class Class>
class bound_actor : public node<handle<Class>> {
public:
  using node<handle<Class>>::node;

  bound_actor name(std::string_view text) const {
    node<handle<Class>>::name(text);
    return *this;
  }

  template <auto Method>
  [[nodiscard]] bound_method_builder<Class, Method> method(
      const method_options& options = {},
      std::source_location where = std::source_location::current()) const {
    return {detail::inside_of(*this), options, where};
  }
};

template <class T>
struct named_argument {
  std::string label;
  T argument;
};

/// Labels an argument of `bind` in drawings. It still binds by position.
template <class T>
[[nodiscard]] named_argument<detail::owned_t<T>> named(std::string label, T&& argument) {
  return {std::move(label), std::forward<T>(argument)};
}

/// Makes a value a node, so that many calls share it instead of each `bind` copying it.
template <class T>
[[nodiscard]] node<detail::owned_t<T>> constant(
    const T& item, std::source_location where = std::source_location::current()) {
  return node<detail::owned_t<T>>{detail::dag::bind_constant(
      {detail::encode(detail::own(item), detail::large_values::on_heap)}, detail::dag::source_line(where))};
}

/// A root with several results. Its `execute` returns a tuple with a ref for each.
template <class First, class... Others>
[[nodiscard]] node<output_tuple<First, Others...>> outputs(const node<First>& first,
                                                           const node<Others>&... others) {
  return node<output_tuple<First, Others...>>{
      detail::dag::bind_outputs({detail::inside_of(first), detail::inside_of(others)...})};
}

/// A root whose `execute` returns a vector of refs.
template <class T>
[[nodiscard]] node<output_vector<T>> outputs(const std::vector<node<T>>& results) {
  std::vector<detail::dag::bound_ptr> sources;
  sources.reserve(results.size());
  for (const node<T>& each : results) sources.push_back(detail::inside_of(each));
  return node<output_vector<T>>{detail::dag::bind_outputs(sources)};
}

/// Declares the arguments of `execute`, as a tuple with a node for each. Give every one a name, or none.
template <class... Types, std::convertible_to<std::string_view>... Names>
[[nodiscard]] std::tuple<node<Types>...> inputs(const Names&... names) {
  static_assert(sizeof...(Names) == 0 || sizeof...(Names) == sizeof...(Types),
                "give a name to every input, or to none");
  const std::vector<detail::dag::bound_ptr> items =
      detail::dag::declare_inputs({detail::dag::declare<Types>()...}, {std::string_view{names}...});
  [[maybe_unused]] auto next = items.begin();
  return {node<Types>{*next++}...};
}

}  // namespace troupe
