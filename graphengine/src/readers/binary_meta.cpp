#include "readers/binary_meta.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <fstream>

#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

[[noreturn]] void refuse(const binary_meta& meta, std::string_view problem) {
  throw input_error{fmt::format("{}: {}", meta.file.string(), problem)};
}

void require_version(const binary_meta& meta, std::string_view version) {
  if (version != "v1" && version != "v2")
    refuse(meta, fmt::format("its version is '{}', not v1 or v2", version));
}

void read_meta_json(binary_meta& meta) {
  simdjson::dom::parser parser;
  std::string key = "binary_data_version";
  try {
    const simdjson::dom::element all = parser.load(meta.file);
    const auto number = [&](const char* name) { return std::int64_t{all[key = name]}; };
    require_version(meta, std::string_view{all[key]});
    meta.nodes = number("node_count");
    meta.edges = number("edge_count");
    meta.has_node_features = number("node_feature_count") > 0;
    meta.has_edge_features = number("edge_feature_count") > 0;
    meta.is_temporal = all["watermark"].error() == simdjson::SUCCESS && number("watermark") >= 0;
    const simdjson::dom::object partitions = all[key = "partitions"];
    while (meta.node_weights.size() < partitions.size()) {
      const simdjson::dom::array sums = partitions[std::to_string(meta.node_weights.size())]["node_weight"];
      std::vector<double>& weights = meta.node_weights.emplace_back();
      for (const simdjson::dom::element sum : sums) weights.push_back(double{sum});
    }
  } catch (const simdjson::simdjson_error& failure) {
    refuse(meta, fmt::format("this is not DeepGNN's metadata: cannot read '{}': {}", key, failure.what()));
  }
}

void read_meta_text(binary_meta& meta) {
  std::ifstream in{meta.file};
  const auto next = [&]<class T>(T value) {
    if (!(in >> value)) refuse(meta, "this is not DeepGNN's metadata, or it is truncated");
    return value;
  };
  const auto count = [&] { return next(std::int64_t{}); };
  require_version(meta, next(std::string{}));
  meta.nodes = count();
  meta.edges = count();
  const std::int64_t node_types = count();
  const std::int64_t edge_types = count();
  meta.has_node_features = count() > 0;
  meta.has_edge_features = count() > 0;
  for (const std::int64_t partitions = count(); std::ssize(meta.node_weights) < partitions;) {
    if (count() != std::ssize(meta.node_weights)) refuse(meta, "its partitions are not in order");
    std::vector<double>& weights = meta.node_weights.emplace_back();
    while (std::ssize(weights) < node_types) weights.push_back(next(0.0));
    for (std::int64_t type = 0; type < edge_types; ++type) next(0.0);
  }
}

}  // namespace

binary_meta::binary_meta(const std::filesystem::path& folder)
    : file{folder /
           (exists(folder / "meta.txt") && !exists(folder / "meta.json") ? "meta.txt" : "meta.json")} {
  file.extension() == ".json" ? read_meta_json(*this) : read_meta_text(*this);
}

}  // namespace troupe::graph::internal
