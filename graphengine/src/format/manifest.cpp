#include "format/manifest.hpp"

#include <fmt/core.h>

#include <map>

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

std::vector<type_info> types_in(const std::vector<stratum>& strata) {
  std::map<std::int32_t, std::int64_t> counts;
  for (const stratum& each : strata) counts[each.type] += each.count;
  std::vector<type_info> types;
  types.reserve(counts.size());
  for (const auto& [type, count] : counts) types.push_back({type, count});
  return types;
}

}  // namespace

summary summarize(const manifest& graph) {
  summary all{.node_types = types_in(graph.node_strata),
              .edge_types = types_in(graph.edge_strata),
              .node_features = graph.node_features,
              .edge_features = graph.edge_features,
              .temporal = graph.temporal};
  for (const type_info& each : all.node_types) all.nodes += each.count;
  for (const type_info& each : all.edge_types) all.edges += each.count;
  all.has_names =
      std::erase_if(all.node_features, [](const feature_info& each) { return each.id == name_feature; }) > 0;
  return all;
}

void write_manifest(const std::filesystem::path& folder, const manifest& graph) {
  detail::flat_builder header;
  auto out = header.root<stored::Manifest>();
  out.setShards(graph.shards);
  write_list(out.initBuckets(graph.buckets.size()), graph.buckets);
  out.setTemporal(graph.temporal);
  out.setGreatestTarget(graph.greatest_target);
  write_list(out.initNodeStrata(graph.node_strata.size()), graph.node_strata);
  write_list(out.initEdgeStrata(graph.edge_strata.size()), graph.edge_strata);
  write_list(out.initNodeFeatures(graph.node_features.size()), graph.node_features);
  write_list(out.initEdgeFeatures(graph.edge_features.size()), graph.edge_features);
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
    if (in.getBuckets().size() == 0) file.refuse("this is not the manifest of a graph");
    return manifest{.buckets = read_list(in.getBuckets()),
                    .shards = in.getShards(),
                    .temporal = in.getTemporal(),
                    .greatest_target = in.getGreatestTarget(),
                    .node_strata = read_list(in.getNodeStrata()),
                    .edge_strata = read_list(in.getEdgeStrata()),
                    .node_features = read_list(in.getNodeFeatures()),
                    .edge_features = read_list(in.getEdgeFeatures())};
  });
}

}  // namespace troupe::graph::internal
