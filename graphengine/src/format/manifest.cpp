#include "format/manifest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "format/headers.hpp"
#include "format/layout.hpp"

namespace troupe::graph::internal {

// These stay outside the unnamed namespace, where they would hide the overloads in headers.hpp.

static stratum from_header(stored::Stratum::Reader in) {
  return {in.getType(), in.getBucket(), in.getFirstEntry(), in.getEntries(), in.getCount(), in.getWeight()};
}

static void to_header(stored::Stratum::Builder out, const stratum& rows) {
  out.setType(rows.type);
  out.setBucket(rows.bucket);
  out.setFirstEntry(rows.first_entry);
  out.setEntries(rows.entries);
  out.setCount(rows.count);
  out.setWeight(rows.weight);
}

static fingerprint from_header(stored::BucketFile::Reader in) {
  return {in.getSize(), in.getChecksum()};
}

static void to_header(stored::BucketFile::Builder out, const fingerprint& file) {
  out.setSize(file.size);
  out.setChecksum(file.checksum);
}

static layer from_header(stored::Layer::Reader in);
static void to_header(stored::Layer::Builder out, const layer& added);
static type_info from_header(stored::Type::Reader in);
static void to_header(stored::Type::Builder out, const type_info& type);

namespace {

template <class List>
auto read_list(List in) {
  std::vector<decltype(from_header(in[0]))> items;
  items.reserve(in.size());
  for (const auto item : in) items.push_back(from_header(item));
  return items;
}

template <class List, class Item>
void write_list(List out, const std::vector<Item>& items) {
  for (unsigned i = 0; i < items.size(); ++i) to_header(out[i], items[i]);
}

/// Returns the total. Types that have neither items nor a name are left out.
std::int64_t count_types(std::vector<type_info>& types, const std::vector<stratum>& strata) {
  std::int64_t total = 0;
  for (const stratum& each : strata) {
    const auto found = std::ranges::lower_bound(types, each.type, {}, &type_info::type);
    if (found != types.end()) found->count += each.count;
    total += each.count;
  }
  std::erase_if(types, [](const type_info& each) { return each.count == 0 && each.name.empty(); });
  return total;
}

/// Version 1 does not say which types have which features.
std::vector<type_info> types_in(const std::vector<stratum>& strata,
                                const std::vector<feature_info>& features) {
  std::set<std::int32_t> numbers;
  for (const stratum& each : strata) numbers.insert(each.type);
  std::vector<type_info> types;
  types.reserve(numbers.size());
  for (const std::int32_t type : numbers) types.push_back({.type = type, .features = features});
  return types;
}

void upgrade_version_1(stored::Manifest::Reader in, manifest& graph) {
  layer& only = graph.layers.emplace_back(layer{
      {0, read_list(in.getBuckets())}, 0, read_list(in.getNodeStrata()), read_list(in.getEdgeStrata())});
  graph.schema.node_types = types_in(only.node_strata, graph.schema.node_features);
  graph.schema.edge_types = types_in(only.edge_strata, graph.schema.edge_features);
  const summary counted = summarize(graph);
  only.records = counted.nodes + counted.edges;
}

}  // namespace

static layer from_header(stored::Layer::Reader in) {
  return {{in.getGeneration(), read_list(in.getBuckets())},
          in.getRecords(),
          read_list(in.getNodeStrata()),
          read_list(in.getEdgeStrata())};
}

static void to_header(stored::Layer::Builder out, const layer& added) {
  out.setGeneration(added.files.generation);
  out.setRecords(added.records);
  write_list(out.initBuckets(added.files.buckets.size()), added.files.buckets);
  write_list(out.initNodeStrata(added.node_strata.size()), added.node_strata);
  write_list(out.initEdgeStrata(added.edge_strata.size()), added.edge_strata);
}

static type_info from_header(stored::Type::Reader in) {
  return {in.getType(),
          0,
          text_of(in.getName()),
          read_list(in.getFeatures()),
          in.getSourceType(),
          in.getTargetType(),
          in.getHasTextIds(),
          text_of(in.getWeightColumn()),
          text_of(in.getTimeColumn()),
          text_of(in.getSourceColumn()),
          text_of(in.getTargetColumn())};
}

static void to_header(stored::Type::Builder out, const type_info& type) {
  out.setType(type.type);
  out.setName(type.name);
  write_list(out.initFeatures(type.features.size()), type.features);
  out.setSourceType(type.source_type);
  out.setTargetType(type.target_type);
  out.setHasTextIds(type.has_text_ids);
  out.setWeightColumn(type.weight_column);
  out.setTimeColumn(type.time_column);
  out.setSourceColumn(type.source_column);
  out.setTargetColumn(type.target_column);
}

std::vector<layer_files> manifest::files() const {
  std::vector<layer_files> all;
  all.reserve(layers.size());
  for (const layer& each : layers) all.push_back(each.files);
  return all;
}

std::vector<stratum> strata_of(const manifest& graph, std::vector<stratum> layer::*side) {
  if (graph.layers.size() == 1) return graph.layers.front().*side;
  std::map<std::pair<std::uint32_t, std::int32_t>, stratum> totals;
  for (const layer& added : graph.layers) {
    for (const stratum& each : added.*side) {
      const auto [total, is_new] = totals.try_emplace({each.bucket, each.type}, each);
      if (is_new) continue;
      total->second.count += each.count;
      total->second.weight = std::max(total->second.weight + each.weight, 0.0);
    }
  }
  std::vector<stratum> strata;
  for (const auto& [place, each] : totals) {
    if (each.count > 0) strata.push_back(each);
  }
  return strata;
}

summary summarize(const manifest& graph) {
  summary all = graph.schema;
  all.nodes = count_types(all.node_types, strata_of(graph, &layer::node_strata));
  all.edges = count_types(all.edge_types, strata_of(graph, &layer::edge_strata));
  const auto is_name = [](const feature_info& each) { return each.id == name_feature; };
  all.has_names = std::erase_if(all.node_features, is_name) > 0;
  for (type_info& each : all.node_types) std::erase_if(each.features, is_name);
  return all;
}

void write_manifest(const std::filesystem::path& folder, const manifest& graph) {
  const summary& schema = graph.schema;
  detail::flat_builder header;
  auto out = header.root<stored::Manifest>();
  write_list(out.initLayers(graph.layers.size()), graph.layers);
  out.setShards(graph.shards);
  out.setGreatestTarget(graph.greatest_target);
  write_list(out.initNodeTypes(schema.node_types.size()), schema.node_types);
  write_list(out.initEdgeTypes(schema.edge_types.size()), schema.edge_types);
  write_list(out.initNodeFeatures(schema.node_features.size()), schema.node_features);
  write_list(out.initEdgeFeatures(schema.edge_features.size()), schema.edge_features);
  out.setTemporal(schema.temporal);
  out.setHasIdsPerType(schema.has_ids_per_type);
  out.setUndirected(schema.undirected);
  out.setTimes(static_cast<std::uint8_t>(schema.times));
  file_writer file{folder / manifest_file_name};
  finish(file, header);
}

manifest read_manifest(const std::filesystem::path& folder) {
  std::error_code unreadable;
  if (!exists(folder, unreadable) && !unreadable) {
    throw input_error{
        fmt::format("{}: no such folder; give the one that `troupe graph convert` wrote", folder.string())};
  }
  if (!exists(folder / manifest_file_name, unreadable) && !unreadable) {
    throw input_error{
        fmt::format("{}: this is not a troupe graph, as it has no {}; `troupe graph convert` "
                    "makes one",
                    folder.string(), manifest_file_name)};
  }
  const mapped_file file{{folder / manifest_file_name}};
  return detail::read_flat<stored::Manifest>(file.header(), [&](stored::Manifest::Reader in, std::size_t) {
    manifest graph{.layers = read_list(in.getLayers()),
                   .shards = in.getShards(),
                   .greatest_target = in.getGreatestTarget(),
                   .schema = {.node_types = read_list(in.getNodeTypes()),
                              .edge_types = read_list(in.getEdgeTypes()),
                              .node_features = read_list(in.getNodeFeatures()),
                              .edge_features = read_list(in.getEdgeFeatures()),
                              .temporal = in.getTemporal(),
                              .has_ids_per_type = in.getHasIdsPerType(),
                              .undirected = in.getUndirected(),
                              .times = static_cast<time_scale>(in.getTimes())}};
    if (graph.schema.times > time_scale::other) graph.schema.times = time_scale::unknown;
    if (graph.layers.empty()) upgrade_version_1(in, graph);
    if (graph.bucket_count() == 0) file.refuse("this is not the manifest of a graph");
    return graph;
  });
}

}  // namespace troupe::graph::internal
