#pragma once

#include "tables/table_plan.hpp"
#include "troupe/graph/tables.hpp"

namespace troupe::graph::internal {

/// Adds a table's rows to a conversion, on all cores. Throws `input_error`, which names the table, column and
/// row.
void read_table(const table_spec& spec, const table_rows& rows, id_columns& ids, conversion& into);

}  // namespace troupe::graph::internal
