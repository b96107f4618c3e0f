#include "troupe/graph/convert.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "convert/bucket_builder.hpp"
#include "convert/edgelist.hpp"
#include "convert/spill.hpp"
#include "convert/staging.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph {
namespace {

using namespace internal;
namespace fs = std::filesystem;

constexpr std::uint32_t bucket_count = 64;

/// The widest value of each form of feature, over all buckets.
class feature_census {
public:
  void add(const std::vector<column<owned>>& columns) {
    for (const column<owned>& each : columns) {
      const auto& [id, kind, type, dimensions, width] = each.feature;
      feature_info& widest = forms_[{id, kind, type, static_cast<std::uint16_t>(dimensions)}];
      if (width > widest.width) widest = each.feature;
    }
  }

  std::vector<feature_info> list() const {
    std::vector<feature_info> features;
    features.reserve(forms_.size());
    for (const auto& [form, feature] : forms_) features.push_back(feature);
    return features;
  }

private:
  std::map<feature_form, feature_info> forms_;
};

void check(const fs::path& input, const convert_options& options) {
  if (!options.format.empty() && options.format != "edgelist") {
    throw input_error{
        fmt::format("there is no graph format '{}'; the formats are: edgelist", options.format)};
  }
  if (options.shards < 0) {
    throw input_error{fmt::format("shards must be 0 or more, not {}", options.shards.value())};
  }
  if (is_graph_file(input / manifest_file_name)) {
    throw input_error{fmt::format("{}: this is a troupe graph already; load it as it is", input.string())};
  }
  if (options.format.empty() && fs::exists(input / "edge_0_0.index")) {
    throw input_error{fmt::format("{}: this is DeepGNN's binary format; convert its EdgeList text instead",
                                  input.string())};
  }
}

manifest write_buckets(spill& records, const std::vector<fs::path>& files, const fs::path& folder) {
  manifest graph;
  std::map<std::int32_t, std::int64_t> edges_by_type;
  feature_census node_features;
  feature_census edge_features;
  for (std::uint32_t number = 0; number < bucket_count; ++number) {
    const auto [content, strata] = build_bucket(number, records.take(number), files);
    graph.buckets.push_back(write_bucket(folder / bucket_file_name(number), content));
    graph.strata.insert(graph.strata.end(), strata.begin(), strata.end());
    for (const std::int32_t type : content.edge_types) ++edges_by_type[type];
    node_features.add(content.node_columns);
    edge_features.add(content.edge_columns);
  }
  for (const auto& [type, count] : edges_by_type) graph.edge_types.push_back({type, count});
  graph.node_features = node_features.list();
  graph.edge_features = edge_features.list();
  return graph;
}

}  // namespace

summary convert(const fs::path& input, const fs::path& output, const convert_options& options) try {
  const std::vector<fs::path> files = detail::input_files(input);
  check(input, options);
  const staging stage{output};

  spill records{stage.scratch(), bucket_count};
  for (std::size_t number = 0; number < files.size(); ++number) {
    detail::line_reader lines{files[number]};
    read_edgelist(lines, [&](record item) {
      item.file = number;
      records.add(item);
    });
  }

  manifest graph = write_buckets(records, files, stage.graph());
  graph.shards = options.shards;
  summary result = summarize(graph);
  if (result.nodes == 0 && result.edges == 0) {
    throw input_error{fmt::format("{}: there are no nodes or edges in it", input.string())};
  }
  write_manifest(stage.graph(), graph);
  stage.commit();
  return result;
} catch (const fs::filesystem_error& failure) {
  throw input_error{fmt::format("cannot convert {} to {}: {}: {}", input.string(), output.string(),
                                failure.path1().string(), failure.code().message())};
}

}  // namespace troupe::graph
