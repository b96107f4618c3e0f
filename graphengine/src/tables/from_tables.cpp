#include <fmt/core.h>

#include <algorithm>

#include "tables/table_reader.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph {
namespace {

using namespace internal;

struct described_table {
  table_spec spec;
  const table_rows* rows;
};

std::vector<described_table> described(const std::vector<node_table>& nodes,
                                       const std::vector<edge_table>& edges) {
  std::vector<described_table> all;
  all.reserve(nodes.size() + edges.size());
  for (const node_table& each : nodes) {
    all.push_back({{each.type.empty() ? "the table of nodes" : fmt::format("the table '{}'", each.type),
                    table_of::nodes,
                    {each.type},
                    {each.id, {}, {}, each.weight},
                    each.features},
                   &each.rows});
  }
  for (const edge_table& each : edges) {
    all.push_back({{each.type.empty() ? "the table of edges"
                                      : fmt::format("the table ('{}', '{}', '{}')", each.source_type,
                                                    each.type, each.target_type),
                    table_of::edges,
                    {each.source_type, each.type, each.target_type},
                    {each.source, each.target, {}, each.weight, each.created, each.removed},
                    each.features,
                    nodes.empty() ? std::nullopt : std::optional{true}},
                   &each.rows});
  }
  return all;
}

/// Empty if no table has types. Throws if only some have.
std::vector<std::string> node_types_in(const std::vector<described_table>& tables) {
  std::vector<std::string> names;
  std::size_t unnamed = 0;
  for (const auto& [spec, rows] : tables) {
    const std::size_t parts = spec.content == table_of::nodes ? 1 : 3;
    unnamed += std::ranges::count(std::span{spec.types}.first(parts), "");
    if (!spec.types[0].empty()) names.push_back(spec.types[0]);
    if (!spec.types[2].empty()) names.push_back(spec.types[2]);
  }
  const auto has_name = [](const described_table& each) {
    return each.spec.types != std::array<std::string, 3>{};
  };
  if (unnamed > 0 && std::ranges::any_of(tables, has_name))
    throw input_error{
        "if any table names a type, each must name its own, and a table of edges also those at its ends"};
  return names;
}

}  // namespace

summary from_tables(const std::filesystem::path& output, const std::vector<node_table>& nodes,
                    const std::vector<edge_table>& edges, const conversion_options& options) {
  return reporting_file_errors(output, [&] {
    const std::vector<described_table> tables = described(nodes, edges);
    const std::vector<std::string> types = node_types_in(tables);
    conversion made{output, options};
    if (types.empty() && !nodes.empty()) made.require_shared_ids();
    made.names().declare_node_types(types);
    // A table without rows still gives its type.
    for (const edge_table& each : edges) {
      if (!types.empty()) typed_ends(made, each.source_type, each.type, each.target_type);
    }
    id_columns ids;
    for (const auto& [spec, rows] : tables) read_table(spec, *rows, ids, made);
    if (!options.append && made.records().record_count() == 0)
      throw input_error{"the tables have no nodes or edges"};
    return made.finish(std::ranges::any_of(tables, [](const described_table& each) {
      return std::holds_alternative<data::dataset>(*each.rows);
    }));
  });
}

}  // namespace troupe::graph
