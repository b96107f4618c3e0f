#pragma once

#include <concepts>
#include <optional>
#include <utility>

#include "troupe/node.hpp"

namespace troupe {
namespace detail::dag {

/// A node, a ref, or else a finished result.
struct any_continuation {
  value returned_by(const invocation& call) const;

  bound_ptr root{};
  object awaited{};
  value result{};
};

}  // namespace detail::dag

/// What a task returns in order to end now, and have the result of a graph or a ref as its own. It holds no
/// worker meanwhile. To its callers it is a task of `T`.
template <class T>
class continuation {
public:
  // NOLINTBEGIN(google-explicit-constructor): a task simply returns one of the three
  template <detail::decodes_as<T> Given>
  continuation(const node<Given>& root) : held_{.root = detail::inside_of(root)} {}

  template <detail::decodes_as<T> Given>
  continuation(const ref<Given>& awaited) : held_{.awaited = detail::inside_of(awaited)} {}

  template <class Given = T>
    requires(!detail::stands_in<Given, T> && detail::converts_to<Given, T>)
  continuation(const Given& result) : held_{.result = detail::encode_as<T>(result)} {}
  // NOLINTEND(google-explicit-constructor)

  continuation()
    requires std::is_void_v<T>
  = default;

private:
  friend detail::access;

  const detail::dag::any_continuation& inside() const { return held_; }

  detail::dag::any_continuation held_;
};

}  // namespace troupe
