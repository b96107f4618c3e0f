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

struct bad_row {
  std::int64_t index = 0;
  std::string error{};
};

/// A mapper is invoked like a method of this, and replaces `rows`, so fused maps need not encode rows.
struct map_frame {
  data::batch rows{};
  data::map_context context{};
  void* actor = nullptr;
  std::string_view name{};
  std::optional<std::int64_t> batch_size{};
  std::int64_t row = -1;  ///< The row that a row-wise map is processing.
  bool skips_errors = false;
  std::vector<bad_row> skipped{};
};

/// Records the current exception against the frame's row if errors are skipped, and otherwise rethrows.
void skip_or_rethrow(map_frame& frame);
/// Restores in `made` the type details of `given` that C++ types cannot express, such as a time zone.
data::batch with_types_of(const data::batch& given, const data::batch& made);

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
data::batch map_rows(map_frame& frame, const Extra&... extra) {
  const data::batch& rows = frame.rows;
  auto given = data::rows_of<typename parameters_of<F>::template at<0>>(rows);
  auto made = [] {
    if constexpr (Kind == map_kind::flat) {
      return std::vector<owned_t<std::ranges::range_value_t<result_of<F>>>>{};
    } else {
      return std::vector<std::conditional_t<Kind == map_kind::filter, bool, result_of<F>>>{};
    }
  }();
  made.reserve(given.size());
  for (frame.row = 0; frame.row < rows.rows(); ++frame.row) {
    const std::size_t before = made.size();
    try {
      if constexpr (Kind == map_kind::flat) {
        for (auto&& each : F(std::move(given[frame.row]), extra...)) made.emplace_back(std::move(each));
      } else {
        made.emplace_back(F(std::move(given[frame.row]), extra...));
      }
    } catch (...) {
      skip_or_rethrow(frame);
      while (made.size() > before) made.pop_back();
      if constexpr (Kind == map_kind::filter) made.push_back(false);
    }
  }
  frame.row = -1;
  if constexpr (Kind == map_kind::filter) {
    return rows_where(rows, made);
  } else {
    // A plain value in place of a plain value keeps its name.
    return with_types_of(
        rows,
        data::batch_of(std::move(made), rows.columns().size() == 1 ? rows.columns().front().name : "item"));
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
                         [&](const auto&... extra) { frame.rows = map_rows<F, Kind>(frame, extra...); });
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
