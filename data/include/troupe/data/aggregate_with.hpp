#pragma once

#include "troupe/detail/datasets/mapper.hpp"

namespace troupe::detail::datasets {

template <class State>
State state_of_rows(const data::batch& rows) {
  State state{};
  state.add(rows);
  return state;
}

template <class State>
data::batch result_of_states(const data::batch& states) {
  const data::value_column all = states.values(states.columns().front().name);
  State total = all.row<State>(0);
  for (std::size_t row = 1; row < all.size(); ++row) total.merge(all.row<State>(row));
  return {{"result", data::column_of(std::vector(1, total.result()))}};
}

}  // namespace troupe::detail::datasets

namespace troupe::data {

/// An aggregate of your own. `State` is a plain struct with `add(const batch&)`, which gets some rows of one
/// group, `merge(const State&)`, which gets the state of later rows, and `result()`.
template <class State>
aggregate aggregate_with(std::string name) {
  using namespace detail::datasets;
  return {aggregate::kind::own,
          {},
          std::move(name),
          {batch_mapper<&state_of_rows<State>>(), batch_mapper<&result_of_states<State>>()}};
}

}  // namespace troupe::data
