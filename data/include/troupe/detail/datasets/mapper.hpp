#pragma once

// The typed layer of `map_batches`.

#include <concepts>
#include <utility>
#include <vector>

#include "troupe/data/batch.hpp"
#include "troupe/detail/signature.hpp"

namespace troupe::detail::datasets {

/// A function from batch to batch, with its further arguments. It is invoked like a method whose instance is
/// the batch, which it replaces, so that maps in one call hand rows on without encoding them.
struct mapper {
  function_id function{};
  std::vector<argument> arguments{};
};

template <class... Rest>
type_list<Rest...> without_batch(type_list<data::batch, Rest...>);

template <auto F>
using extra_parameters_of = decltype(without_batch(parameters_of<F>{}));

template <auto F>
concept maps_batches =
    std::same_as<result_of<F>, data::batch> && requires { typename extra_parameters_of<F>; };

template <auto F>
value invoke_mapper(const invocation& call) {
  auto& rows = *static_cast<data::batch*>(call.instance.get());
  return apply_encoded(call, extra_parameters_of<F>{}, [&](auto&&... extra) {
    rows = F(std::move(rows), std::forward<decltype(extra)>(extra)...);
  });
}

template <auto F>
inline const function_id mapper_id_of = register_function(constant_name<F>, &invoke_mapper<F>);

template <auto F, class... Extra>
mapper make_mapper(const Extra&... extra) {
  static_assert(maps_batches<F>,
                "map_batches needs a function that takes a data::batch first and returns one");
  if constexpr (maps_batches<F>) return {mapper_id_of<F>, make_arguments<extra_parameters_of<F>>(extra...)};
  return {};
}

}  // namespace troupe::detail::datasets
