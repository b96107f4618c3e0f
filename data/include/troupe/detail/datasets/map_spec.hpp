#pragma once

#include "troupe/detail/call.hpp"

namespace troupe::detail::datasets {

enum class map_kind : std::uint8_t { batches, rows, filter, flat };

struct mapper {
  map_kind kind = map_kind::batches;
  function_id function{};
  std::vector<argument> arguments{};  ///< For `constructor` if there is one, else for `function`.
  std::optional<function_id> constructor{};
  std::string label{};  ///< Replaces the name of a function that runs many maps.
  /// The function gets a whole block and cuts it into batches itself, to work on several at once.
  bool is_concurrent = false;
};

}  // namespace troupe::detail::datasets
