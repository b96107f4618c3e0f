#pragma once

// The parameter types of queries. Each converts from the forms in which callers hold such a list.

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <map>
#include <optional>
#include <span>
#include <string>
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

template <class Range, class Convert>
tensor<std::int64_t> numbers_of(Range& items, Convert convert) {
  std::vector<std::int64_t> numbers;
  if constexpr (requires { std::size(items); }) numbers.reserve(std::size(items));
  // NOLINTNEXTLINE(performance-inefficient-vector-operation)
  for (const auto& item : items) numbers.push_back(convert(item, numbers.size()));
  return tensor<std::int64_t>::from(numbers);
}

template <class Range>
tensor<std::int64_t> numbers_of(Range& items) {
  return numbers_of(items, [](std::int64_t item, std::size_t) { return item; });
}

// These throw `input_error`, using `what` to name the numbers.
tensor<std::int64_t> flat_integers(const any_tensor& numbers, std::string_view what);
std::int64_t parse_id(std::string_view decimal, std::size_t position);

}  // namespace internal

/// The id that `convert` gives a node whose id is this text. A decimal number is its own id.
std::int64_t id_of(std::string_view name);

template <internal::text_range Range = std::initializer_list<std::string_view>>
tensor<std::int64_t> ids_of(const Range& names) {
  return internal::numbers_of(names, [](std::string_view name, std::size_t) { return id_of(name); });
}

// Some views cannot be iterated while const. The constraints keep these constructors from hiding a copy.
// NOLINTBEGIN(bugprone-forwarding-reference-overload)

/// Node ids: a braced list or any range of integers or of decimal text, or a tensor of any shape.
class node_ids {
public:
  node_ids(std::initializer_list<number<std::int64_t>> ids) : ids_{internal::numbers_of(ids)} {}
  /// Throws `input_error` unless the elements are integers.
  node_ids(const any_tensor& ids) : ids_{internal::flat_integers(ids, "node ids")} {}
  template <internal::integer_range Range>
    requires(!std::derived_from<std::remove_cvref_t<Range>, any_tensor>)
  node_ids(Range&& ids) : ids_{internal::numbers_of(ids)} {}

  /// Throws `input_error` for text that is not a whole number.
  template <internal::text_range Range>
  node_ids(Range&& ids) : ids_{internal::numbers_of(ids, internal::parse_id)} {}
  template <std::convertible_to<std::string_view> Text>
  node_ids(std::initializer_list<Text> ids) : ids_{internal::numbers_of(ids, internal::parse_id)} {}

  const tensor<std::int64_t>& values() const { return ids_; }

private:
  tensor<std::int64_t> ids_;
};

/// Rows of source, target and type: a tensor `[N, 3]`, a braced list or a vector.
class edge_ids {
public:
  using row = std::array<std::int64_t, 3>;

  edge_ids() = default;
  /// Throws `input_error` for another shape, or elements that are no integers.
  edge_ids(const any_tensor& rows);
  edge_ids(const std::vector<row>& rows);
  edge_ids(std::initializer_list<row> rows) : edge_ids{std::vector(rows)} {}

  const std::array<tensor<std::int64_t>, 3>& columns() const { return columns_; }

private:
  std::array<tensor<std::int64_t>, 3> columns_;
};

/// The time at which to view a temporal graph, for all items or for each. With none, every edge counts.
class timestamps {
public:
  timestamps() = default;
  timestamps(std::integral auto time)
      : timestamps{tensor<std::int64_t>::from({static_cast<std::int64_t>(time)})} {}
  timestamps(std::initializer_list<number<std::int64_t>> times) : times_{internal::numbers_of(times)} {}
  timestamps(const any_tensor& times) : times_{internal::flat_integers(times, "timestamps")} {}
  template <internal::integer_range Range>
    requires(!std::derived_from<std::remove_cvref_t<Range>, any_tensor>)
  timestamps(Range&& times) : times_{internal::numbers_of(times)} {}

  const tensor<std::int64_t>& values() const { return times_; }

private:
  tensor<std::int64_t> times_;
};

inline constexpr struct every_type {
} all_types;

/// Node or edge types: one, a braced list or a range, of numbers or of names. Order and repeats do not
/// matter. A number that the graph lacks matches nothing, but such a name is an `input_error`.
class type_set {
public:
  type_set(every_type) : is_all_{true} {}
  type_set(std::integral auto type) : types_{static_cast<std::int64_t>(type)} {}
  type_set(std::initializer_list<number<std::int64_t>> types) : types_(types.begin(), types.end()) {
    normalize();
  }
  template <internal::integer_range Range>
  type_set(Range&& types) {
    for (const auto type : types) types_.push_back(static_cast<std::int64_t>(type));
    normalize();
  }

  type_set(const char* name) : names_{name} {}
  type_set(std::string name) : names_{std::move(name)} {}
  template <std::convertible_to<std::string_view> Text>
  type_set(std::initializer_list<Text> names) : names_(names.begin(), names.end()) {}
  type_set(std::vector<std::string> names) : names_{std::move(names)} {}

  bool is_all() const { return is_all_; }
  const std::vector<std::string>& names() const { return names_; }
  /// Ascending and distinct.
  const std::vector<std::int64_t>& values() const { return types_; }
  bool contains(std::int64_t type) const;

private:
  void normalize();

  std::vector<std::int64_t> types_;
  std::vector<std::string> names_;
  bool is_all_ = false;
};

// NOLINTEND(bugprone-forwarding-reference-overload)

/// The first `width` values of the dense feature `id`, or with a `name` all values of that feature.
struct feature {
  number<std::int64_t> id = 0;
  number<std::int64_t> width = 0;
  std::string name{};
};

/// A braced list of `{id, width}` or of names, or a vector of `feature`s or of pairs.
class feature_list {
public:
  feature_list(std::initializer_list<feature> features) : features_{features} {}
  feature_list(std::vector<feature> features) : features_{std::move(features)} {}
  template <std::convertible_to<std::string_view> Text>
  feature_list(std::initializer_list<Text> names) {
    for (const std::string_view name : names) features_.push_back({.name = std::string{name}});
  }
  template <class Pair>
  feature_list(const std::vector<Pair>& features) {
    for (const auto& [id, width] : features) features_.push_back({id, width});
  }

  const std::vector<feature>& values() const { return features_; }

private:
  std::vector<feature> features_;
};

/// How many edges each hop takes from a node, where -1 takes all: `{15, 10}`, or for each edge type
/// `{{"rates", {15, 10}}, {"follows", {5, 0}}}`. A type that is left out is not followed.
class fanout_list {
public:
  struct of_type {
    type_set types;
    std::vector<int> hops;
  };

  fanout_list() = default;
  fanout_list(std::initializer_list<int> hops) : hops_{hops} {}
  fanout_list(std::vector<int> hops) : hops_{std::move(hops)} {}
  fanout_list(std::initializer_list<of_type> types) : by_type_{types} {}
  fanout_list(std::vector<of_type> types) : by_type_{std::move(types)} {}
  template <class Type>
  fanout_list(const std::map<Type, std::vector<int>>& types) {
    for (const auto& [type, hops] : types) by_type_.push_back({type, hops});
  }

  const std::vector<int>& hops() const { return hops_; }
  const std::vector<of_type>& by_type() const { return by_type_; }

private:
  std::vector<int> hops_;
  std::vector<of_type> by_type_;
};

}  // namespace troupe::graph
