// A user's function as the untyped core runs it.
#pragma once

#include "troupe/detail/call.hpp"

namespace troupe::detail::datasets {

enum class map_kind : std::uint8_t { batches, rows, filter, flat };

struct mapper {
  map_kind kind = map_kind::batches;
  function_id function{};
  std::vector<argument> arguments{};  ///< Of the function, or with a `constructor` of that.
  std::optional<function_id> constructor{};
  std::string label{};  ///< In place of the function's name, if one function runs many maps.
  /// It gets a whole block, and cuts the batches itself so as to work on several at once.
  bool is_concurrent = false;
};

}  // namespace troupe::detail::datasets
