#include "format/bucket.hpp"

#include <algorithm>

#include "format/headers.hpp"

namespace troupe::graph::internal {
namespace {

using column_list = capnp::List<stored::Column>;

void write_columns(file_writer& file, column_list::Builder out, const std::vector<column<owned>>& columns) {
  for (unsigned i = 0; i < columns.size(); ++i) {
    to_header(out[i].initFeature(), columns[i].feature);
    out[i].setCount(columns[i].count);
    out[i].setFirstItem(columns[i].first_item);
    to_header(out[i].initItems(), file.append(columns[i].items));
    to_header(out[i].initOffsets(), file.append(columns[i].offsets));
    to_header(out[i].initValues(), file.append(columns[i].values));
  }
}

std::vector<column<mapped>> read_columns(const mapped_file& file, column_list::Reader in) {
  std::vector<column<mapped>> columns;
  for (const stored::Column::Reader each : in) {
    columns.push_back({.feature = from_header(each.getFeature()),
                       .count = each.getCount(),
                       .first_item = each.getFirstItem(),
                       .items = file.array<std::uint32_t>(from_header(each.getItems())),
                       .offsets = file.array<std::uint64_t>(from_header(each.getOffsets())),
                       .values = file.array<std::byte>(from_header(each.getValues()))});
  }
  return columns;
}

}  // namespace

fingerprint write_bucket(const std::filesystem::path& path, const bucket_arrays<owned>& content) {
  file_writer file{path};
  detail::flat_builder header;
  auto out = header.root<stored::Bucket>();
  to_header(out.initIds(), file.append(content.ids));
  to_header(out.initWeights(), file.append(content.weights));
  to_header(out.initAliases(), file.append(content.aliases));
  to_header(out.initIndex(), file.append(content.index));
  to_header(out.initEdgeOffsets(), file.append(content.edge_offsets));
  to_header(out.initEdgeTargets(), file.append(content.edge_targets));
  to_header(out.initEdgeWeights(), file.append(content.edge_weights));
  to_header(out.initEdgeTypes(), file.append(content.edge_types));
  write_columns(file, out.initNodeColumns(content.node_columns.size()), content.node_columns);
  write_columns(file, out.initEdgeColumns(content.edge_columns.size()), content.edge_columns);
  return finish(file, header);
}

bucket::bucket(const std::filesystem::path& path, fingerprint expected) : file_{path} {
  if (file_.identity() != expected) file_.refuse("the file belongs to another graph or another bucket");
  detail::read_flat<stored::Bucket>(file_.header(), [&](stored::Bucket::Reader in, std::size_t) {
    ids = file_.array<std::int64_t>(from_header(in.getIds()));
    weights = file_.array<float>(from_header(in.getWeights()));
    aliases = file_.array<alias_entry>(from_header(in.getAliases()));
    index = file_.array<index_slot>(from_header(in.getIndex()));
    edge_offsets = file_.array<std::uint32_t>(from_header(in.getEdgeOffsets()));
    edge_targets = file_.array<std::int64_t>(from_header(in.getEdgeTargets()));
    edge_weights = file_.array<float>(from_header(in.getEdgeWeights()));
    edge_types = file_.array<std::int32_t>(from_header(in.getEdgeTypes()));
    node_columns = read_columns(file_, in.getNodeColumns());
    edge_columns = read_columns(file_, in.getEdgeColumns());
  });
}

std::span<const column<mapped>> bucket::node_columns_of(std::int64_t feature_id) const {
  const auto id_of = [](const column<mapped>& each) -> std::int64_t { return each.feature.id; };
  const auto first = std::ranges::lower_bound(node_columns, feature_id, {}, id_of);
  return {first, std::ranges::upper_bound(first, node_columns.end(), feature_id, {}, id_of)};
}

std::span<const std::byte> value_of(const column<mapped>& feature, std::uint32_t item) {
  std::size_t place = item - feature.first_item;  // An earlier item wraps round to beyond `count`.
  if (!feature.items.empty()) {
    const auto found = std::ranges::lower_bound(feature.items, item);
    if (found == feature.items.end() || *found != item) return {};
    place = found - feature.items.begin();
  }
  if (place >= feature.count) return {};
  if (feature.offsets.empty()) {
    const std::size_t size = feature.values.size() / feature.count;
    return feature.values.subspan(place * size, size);
  }
  return feature.values.subspan(feature.offsets[place], feature.offsets[place + 1] - feature.offsets[place]);
}

}  // namespace troupe::graph::internal
