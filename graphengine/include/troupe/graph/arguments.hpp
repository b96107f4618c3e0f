#pragma once

// The parameter types of queries. Each converts from the forms in which callers hold such a list.

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "troupe/number.hpp"
#include "troupe/tensor.hpp"

namespace troupe::graph {
namespace internal {

template <class Range>
using item_of = std::remove_cvref_t<decltype(*std::begin(std::declval<Range&>()))>;

/// Leaves out `char`, so that one string is not taken for a list of numbers.
template <class Range>
concept integer_range = std::integral<item_of<Range>> && !std::same_as<item_of<Range>, char> &&
                        !std::same_as<item_of<Range>, bool>;

template <class Range>
concept text_range = std::convertible_to<item_of<Range>, std::string_view>;

}  // namespace internal

// Some views cannot be iterated while const. The constraints keep these constructors from hiding a copy.
// NOLINTBEGIN(bugprone-forwarding-reference-overload)

/// Node ids: a braced list or any range of integers or of decimal text, or a tensor of any shape.
class node_ids {
public:
  node_ids(std::initializer_list<number<std::int64_t>> ids) : ids_(ids.begin(), ids.end()) {}
  /// Throws `input_error` unless the elements are integers.
  node_ids(const any_tensor& ids);

  template <internal::integer_range Range>
  node_ids(Range&& ids) {
    if constexpr (requires { std::size(ids); }) ids_.reserve(std::size(ids));
    for (const auto id : ids) ids_.push_back(static_cast<std::int64_t>(id));
  }

  /// Throws `input_error` for text that is not a whole number.
  template <internal::text_range Range>
  node_ids(Range&& ids) {
    for (const auto& id : ids) append(id);
  }
  template <std::convertible_to<std::string_view> Text>
  node_ids(std::initializer_list<Text> ids) {
    for (const Text& id : ids) append(id);
  }

  std::span<const std::int64_t> values() const { return ids_; }

private:
  void append(std::string_view decimal);

  std::vector<std::int64_t> ids_;
};

/// Node or edge types: one, a braced list or a range. Order and repeats do not matter, and a type that the
/// graph lacks matches nothing.
class type_set {
public:
  type_set(std::integral auto type) : types_{static_cast<std::int64_t>(type)} {}
  type_set(std::initializer_list<number<std::int64_t>> types) : types_(types.begin(), types.end()) {
    normalize();
  }
  template <internal::integer_range Range>
  type_set(Range&& types) {
    for (const auto type : types) types_.push_back(static_cast<std::int64_t>(type));
    normalize();
  }

  /// Ascending and distinct.
  const std::vector<std::int64_t>& values() const { return types_; }
  bool contains(std::int64_t type) const;

private:
  void normalize();

  std::vector<std::int64_t> types_;
};

// NOLINTEND(bugprone-forwarding-reference-overload)

/// The first `width` values of the dense feature `id`.
struct feature {
  number<std::int64_t> id = 0;
  number<std::int64_t> width = 0;
};

/// A braced list of `{id, width}`, or a vector of `feature`s or of pairs.
class feature_list {
public:
  feature_list(std::initializer_list<feature> features) : features_{features} {}
  template <class Pair>
  feature_list(const std::vector<Pair>& features) {
    for (const auto& [id, width] : features) features_.push_back({id, width});
  }

  const std::vector<feature>& values() const { return features_; }

private:
  std::vector<feature> features_;
};

}  // namespace troupe::graph
