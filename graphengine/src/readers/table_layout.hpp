#pragma once

#include <optional>
#include <string>
#include <vector>

#include "readers/reading.hpp"

namespace troupe::graph::internal {

enum class table_of : bool { nodes, edges };

/// Consecutive columns that form one feature.
struct feature_columns {
  feature_form form;
  std::size_t first;
  std::size_t count;
};

/// How one file of a plain table is written, and what its columns mean.
struct table_layout {
  using column = std::optional<std::size_t>;

  char separator = ',';
  std::size_t first_row = 0;  ///< Its offset.
  std::size_t width = 0;      ///< 0 if there are no rows.
  bool has_decimal_commas = false;
  bool has_numeric_ids = false;  ///< Then text among them is more likely a total or a second header.
  bool is_symmetric = false;     ///< The first line of a Matrix Market or KONECT file says so.
  std::optional<std::string> date_format{};  ///< If its times are dates.
  std::vector<std::string> header{};

  column source{};  ///< Or a node's id.
  column target{};
  column type{};
  column weight{};
  column created{};
  column removed{};
  std::vector<feature_columns> features{};
};

/// Works it out from the start of the file. Throws `input_error` if that could be read in two ways.
table_layout layout_of(const std::string& file, table_of content, const convert_options& options);

}  // namespace troupe::graph::internal
