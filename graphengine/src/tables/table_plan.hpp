#pragma once

#include <array>

#include "tables/column_names.hpp"
#include "troupe/data/batch.hpp"

namespace troupe::graph::internal {

/// A table as its user has described it.
struct table_spec {
  std::string title{};
  table_of content = table_of::edges;
  /// Of the nodes, or of the edges' sources, the edges and their targets. All are empty for a table without
  /// types.
  std::array<std::string, 3> types{};
  std::array<std::string, column_role_count> columns{};  ///< By role.
  std::optional<std::vector<std::string>> features{};
  std::optional<bool> shared_ids{};
};

struct planned_feature {
  std::int32_t id = 0;
  std::optional<feature_form> form{};  ///< Known once refined. Untyped while its column has had only nulls.
  std::vector<std::string> columns{};
};

/// What the columns of a table mean.
struct table_plan {
  const std::string& operator[](column_role role) const { return columns[static_cast<std::size_t>(role)]; }

  table_of content = table_of::edges;
  std::array<std::string, column_role_count> columns{};
  std::vector<planned_feature> features{};
  edge_ends ends{};  ///< For nodes, its source is their type.
  std::size_t width = 0;
  std::optional<std::string> date_format{};  ///< For times that are text.
};

/// The columns that hold the ids of each node type, by which an edge table's ends are recognised.
using id_columns = std::map<std::string, std::string>;

/// From the table's first rows. Throws `input_error`.
table_plan plan_table(const table_spec& spec, const data::batch& first, id_columns& ids, conversion& into);

/// Fixes the forms that these rows show for the first time, and notes ids that are text.
void refine(table_plan& plan, const table_spec& spec, const data::batch& rows, conversion& into);

}  // namespace troupe::graph::internal
