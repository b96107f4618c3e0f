#pragma once

// The typed layer of the maps. Each kind becomes a function from batch to batch.

#include <concepts>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "troupe/data/options.hpp"
#include "troupe/data/rows.hpp"
#include "troupe/detail/actor.hpp"

namespace troupe::detail::datasets {

enum class map_kind : std::uint8_t { batches, rows, filter, flat };

/// A mapper is invoked like a method of this, and replaces `rows`. So the maps of one task hand rows on
/// without encoding them.
struct map_frame {
  data::batch rows{};
  data::map_context context{};
  void* actor = nullptr;
};

struct mapper {
  map_kind kind = map_kind::batches;
  function_id function{};
  std::vector<argument> arguments{};  ///< Of the function, or with a `constructor` of that.
  std::optional<function_id> constructor{};
  std::string label{};  ///< In place of the function's name, if one function runs many maps.
};

data::batch rows_where(const data::batch& rows, const std::vector<bool>& is_kept);

template <class First, class... Rest>
type_list<Rest...> without_first(type_list<First, Rest...>);
template <class... Rest>
type_list<Rest...> without_batch(type_list<data::batch, Rest...>);
template <class... Rest>
type_list<Rest...> without_batch(type_list<data::batch, data::map_context, Rest...>);

template <auto F>
using after_row = decltype(without_first(parameters_of<F>{}));
template <auto F>
using after_batch = decltype(without_batch(parameters_of<F>{}));

template <auto F, class Callee, class... Extra>
void map_batch(map_frame& frame, const Callee& callee, Extra&&... extra) {
  auto result = [&] {
    if constexpr (after_batch<F>::size + 2 == parameters_of<F>::size) {
      return callee(std::move(frame.rows), frame.context, std::forward<Extra>(extra)...);
    } else {
      return callee(std::move(frame.rows), std::forward<Extra>(extra)...);
    }
  }();
  if constexpr (std::same_as<decltype(result), data::batch>) {
    frame.rows = std::move(result);
  } else {
    data::value_column whole;
    whole.push_back(static_cast<owned_t<decltype(result)>>(std::move(result)));
    frame.rows = {{"value", std::move(whole)}};
  }
}

template <auto F, map_kind Kind, class... Extra>
data::batch map_rows(const data::batch& rows, const Extra&... extra) {
  auto given = data::rows_of<typename parameters_of<F>::template at<0>>(rows);
  // A plain value in place of a plain value keeps its name.
  const std::string name = rows.columns().size() == 1 ? rows.columns().front().name : "item";
  if constexpr (Kind == map_kind::flat) {
    std::vector<owned_t<std::ranges::range_value_t<result_of<F>>>> made;
    for (auto&& row : given) {
      for (auto&& each : F(std::move(row), extra...)) made.emplace_back(std::move(each));
    }
    return data::batch_of(std::move(made), name);
  } else {
    std::vector<std::conditional_t<Kind == map_kind::filter, bool, result_of<F>>> made;
    made.reserve(given.size());
    for (auto&& row : given) made.emplace_back(F(std::move(row), extra...));
    if constexpr (Kind == map_kind::filter) {
      return rows_where(rows, made);
    } else {
      return data::batch_of(std::move(made), name);
    }
  }
}

inline map_frame& frame_of(const invocation& call) {
  return *static_cast<map_frame*>(call.instance.get());
}

template <auto F, map_kind Kind>
value invoke_mapper(const invocation& call) {
  map_frame& frame = frame_of(call);
  if constexpr (Kind == map_kind::batches) {
    return apply_encoded(call, after_batch<F>{}, [&]<class... Extra>(Extra&&... extra) {
      map_batch<F>(frame, F, std::forward<Extra>(extra)...);
    });
  } else {
    return apply_encoded(call, after_row<F>{},
                         [&](const auto&... extra) { frame.rows = map_rows<F, Kind>(frame.rows, extra...); });
  }
}

template <class Class>
value invoke_pooled(const invocation& call) {
  map_frame& frame = frame_of(call);
  map_batch<&Class::operator()>(frame, std::ref(*static_cast<Class*>(frame.actor)));
  return {};
}

template <auto F, map_kind Kind>
inline const function_id mapper_id_of = register_function(constant_name<F>, &invoke_mapper<F, Kind>);
template <class Class>
inline const function_id pooled_id_of = register_function(type_name<Class>, &invoke_pooled<Class>);

template <auto F, class... Extra>
mapper batch_mapper(const Extra&... extra) {
  constexpr bool fits = requires { typename after_batch<F>; } && !std::is_void_v<result_of<F>>;
  static_assert(fits, "map_batches needs a function that takes a data::batch first and returns something");
  if constexpr (fits) {
    return {map_kind::batches, mapper_id_of<F, map_kind::batches>, make_arguments<after_batch<F>>(extra...)};
  }
  return {};
}

template <auto F, map_kind Kind, class... Extra>
mapper row_mapper(const Extra&... extra) {
  static_assert(
      !requires { typename after_batch<F>; }, "this takes a batch, not a row: use map_batches");
  return {Kind, mapper_id_of<F, Kind>, make_arguments<after_row<F>>(extra...)};
}

template <class Class, class... Arguments>
mapper pool_mapper(const Arguments&... arguments) {
  static_assert(
      requires { requires after_batch<&Class::operator()>::size == 0; },
      "map_batches needs a class with one operator(), which takes a data::batch and perhaps a map_context");
  using parameters = constructor_parameters<Class, Arguments...>;
  return {map_kind::batches, pooled_id_of<Class>, make_arguments<parameters>(arguments...),
          constructor_id_of<Class, parameters>};
}

}  // namespace troupe::detail::datasets
