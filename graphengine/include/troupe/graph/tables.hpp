#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "troupe/data/dataset.hpp"
#include "troupe/graph/convert.hpp"

namespace troupe::graph {

/// A path is a Parquet, Arrow or CSV file, a folder of them or a pattern. Only a dataset needs a cluster.
using table_rows = std::variant<data::batch, data::dataset, std::filesystem::path>;

// The fields after `rows` name columns. Those that are empty are told from the columns' names.

struct node_table {
  std::string type{};
  table_rows rows{};
  std::string id{};
  std::string weight{};
  /// By default, all other columns.
  std::optional<std::vector<std::string>> features{};
};

struct edge_table {
  std::string source_type{};
  std::string type{};
  std::string target_type{};
  table_rows rows{};
  std::string source{};
  std::string target{};
  std::string weight{};
  /// Whole numbers, or dates, which count seconds since 1970.
  std::string created{};
  std::string removed{};
  std::optional<std::vector<std::string>> features{};
};

/// Like `convert`, for a table for each type. Each node type has ids of its own. Tables without any names of
/// types are read as `convert` reads an edge list. Throws `input_error`, which names the table, column and
/// row.
summary from_tables(const std::filesystem::path& output, const std::vector<node_table>& nodes,
                    const std::vector<edge_table>& edges, const conversion_options& options = {});

}  // namespace troupe::graph
