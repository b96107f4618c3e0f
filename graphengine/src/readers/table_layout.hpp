#pragma once

#include <optional>
#include <string>
#include <vector>

#include "readers/reading.hpp"
#include "tables/column_names.hpp"

namespace troupe::graph::internal {

struct feature_columns {
  feature_form form;
  std::size_t first;
  std::size_t count;
};

/// How one file of a plain table is written, and what its columns mean.
struct table_layout {
  using column = std::optional<std::size_t>;

  char separator = ',';
  std::size_t first_row = 0;  ///< A byte offset.
  std::size_t width = 0;      ///< 0 if there are no rows.
  bool has_decimal_commas = false;
  bool has_numeric_ids = false;              ///< If so, a text id is more likely a total or a second header.
  bool is_symmetric = false;                 ///< The first line of a Matrix Market or KONECT file says so.
  std::optional<std::string> date_format{};  ///< Set if the times are dates.
  bool is_bipartite = false;                 ///< The first line of a KONECT file says so.
  bool has_type_names = false;
  std::vector<std::string> header{};
  std::vector<std::string> names{};  ///< From the options or the header. Empty if neither has any.
  edge_ends ends{};

  column source{};  ///< In a node table, the node's id.
  column target{};
  column type{};
  column weight{};
  column created{};
  column removed{};
  std::vector<feature_columns> features{};
};

/// Infers the layout from the start of the file. Throws `input_error` if it is ambiguous.
table_layout layout_of(const std::string& file, table_of content, const convert_options& options);

/// Gives the table's types and features their numbers in the graph.
void bind_names(table_layout& layout, const std::string& file, table_of content, reading& job);

}  // namespace troupe::graph::internal
