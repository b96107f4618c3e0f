#pragma once

// User-defined optimisation passes.

#include <functional>
#include <optional>
#include <string>

#include "troupe/node.hpp"

namespace troupe {

namespace detail::dag {
struct pass_context;
}

/// A node as a pass sees it. It is valid until the pass's function returns, and so are the nodes that it
/// gives. A position past the last argument throws `input_error`.
class pass_node {
public:
  pass_node(detail::dag::pass_context& context, detail::dag::vertex_index index)
      : context_{&context}, index_{index} {}

  const std::string& name() const;
  bool is_pure() const;
  std::size_t argument_count() const;

  /// Whether the node calls the function `F`, as a task or a deployed function.
  template <auto F>
  bool calls() const {
    return has_function(detail::function_id_of<F>);
  }

  /// The node that gives this argument, or nothing if a value or a ref was bound.
  std::optional<pass_node> input(std::size_t position) const;

  /// The argument's value, if one was bound, directly or through `constant`.
  template <class T>
  std::optional<T> value(std::size_t position) const {
    const std::optional<detail::value> bound = bound_value(position);
    return bound ? std::optional{detail::decode<T>(*bound)} : std::nullopt;
  }

  /// The argument as a node, however it was bound, to return or to pass to `bind`.
  template <class T>
  node<T> argument(std::size_t position) const {
    return node<T>{placeholder(position)};
  }

  /// Notes in the report why the pass left this node alone.
  void explain(std::string reason) const;

private:
  bool has_function(detail::function_id function) const;
  std::optional<detail::value> bound_value(std::size_t position) const;
  detail::dag::bound_ptr placeholder(std::size_t position) const;

  detail::dag::pass_context* context_;
  detail::dag::vertex_index index_;
};

struct pass {
  std::string name{};  ///< Letters, digits and underscores.
  /// Visits each call once, after the call's inputs. Returns a replacement node, or `{}` to keep the call.
  std::function<any_node(const pass_node&)> rewrite{};
};

}  // namespace troupe
