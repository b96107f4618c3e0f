#pragma once

#include "troupe/detail/datasets/mapper.hpp"

namespace troupe::detail::datasets {

/// How a map treats its rows, apart from what its function does.
struct map_rules {
  std::optional<std::int64_t> batch_size{};
  std::vector<std::string> group_keys{};  ///< The rows are sorted by these, and each group is a batch.
  bool skips_errors = false;
  std::string errors_to{};
};

struct apply_map {
  map_kind kind{};
  function_id function{};
  std::string name{};
  std::size_t arguments = 0;  ///< How many of the call's arguments the map consumes.
  bool is_concurrent = false;
  map_rules rules{};
  data::map_context context{};
};

std::string name_of(const mapper& function);
apply_map step_for(const mapper& function, map_rules rules, data::map_context context);

struct mapped_rows {
  data::batch made{};
  data::batch skipped{};  ///< The input rows, with an error column.
};

/// A failure names the function and the row, or the batch. With `is_stored`, the map is stopped once it has
/// made more than the store holds.
mapped_rows run_map(const apply_map& map, const data::batch& rows, std::span<const value> arguments,
                    void* actor, bool is_stored);

}  // namespace troupe::detail::datasets
