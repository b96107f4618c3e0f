#include "format/bucket.hpp"

#include "format/headers.hpp"
#include "format/layers.hpp"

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
                       .items = {file, from_header(each.getItems())},
                       .offsets = {file, from_header(each.getOffsets())},
                       .values = {file, from_header(each.getValues())},
                       .value_bytes = each.getValues().getSize() / std::max(each.getCount(), 1U)});
  }
  return columns;
}

}  // namespace

fingerprint write_bucket(const std::filesystem::path& path, const bucket_arrays<owned>& content) {
  file_writer file{path};
  detail::flat_builder header;
  auto out = header.root<stored::Bucket>();
  // What is read most comes first, since the end of a file cannot be mapped as a huge page.
  to_header(out.initIndex(), file.append(content.index));
  to_header(out.initRuns(), file.append(content.runs));
  to_header(out.initEdgeTargets(), file.append(content.edge_targets));
  to_header(out.initNarrowTargets(), file.append(content.narrow_targets));
  to_header(out.initEdgeTimes(), file.append(content.edge_times));
  to_header(out.initEdgeRanks(), file.append(content.edge_ranks));
  to_header(out.initEdgeAliases(), file.append(content.edge_aliases));
  write_columns(file, out.initNodeColumns(content.node_columns.size()), content.node_columns);
  write_columns(file, out.initEdgeColumns(content.edge_columns.size()), content.edge_columns);
  to_header(out.initEdgeWeights(), file.append(content.edge_weights));
  to_header(out.initTypedRuns(), file.append(content.typed_runs));
  to_header(out.initIds(), file.append(content.ids));
  to_header(out.initTypes(), file.append(content.types));
  to_header(out.initWeights(), file.append(content.weights));
  to_header(out.initAliases(), file.append(content.aliases));
  return finish(file, header);
}

bucket::bucket(const file_place& place, fingerprint expected, std::unique_ptr<const bucket> older)
    : file_{place}, below_{std::move(older)}, merged_{below_ ? std::make_unique<merged_tables>() : nullptr} {
  if (file_.identity() != expected) file_.refuse("the file belongs to another graph or another bucket");
  detail::read_flat<stored::Bucket>(file_.header(), [&](stored::Bucket::Reader in, std::size_t) {
    ids = {file_, from_header(in.getIds())};
    types = {file_, from_header(in.getTypes())};
    weights = {file_, from_header(in.getWeights())};
    aliases = {file_, from_header(in.getAliases())};
    index = {file_, from_header(in.getIndex())};
    runs = {file_, from_header(in.getRuns())};
    typed_runs = {file_, from_header(in.getTypedRuns())};
    edge_targets = {file_, from_header(in.getEdgeTargets())};
    narrow_targets = {file_, from_header(in.getNarrowTargets())};
    edge_weights = {file_, from_header(in.getEdgeWeights())};
    edge_aliases = {file_, from_header(in.getEdgeAliases())};
    edge_times = {file_, from_header(in.getEdgeTimes())};
    edge_ranks = {file_, from_header(in.getEdgeRanks())};
    structure_bytes_ = in.getEdgeAliases().getOffset() + in.getEdgeAliases().getSize();
    node_columns = read_columns(file_, in.getNodeColumns());
    edge_columns = read_columns(file_, in.getEdgeColumns());
  });
}

bucket::~bucket() = default;

std::unique_ptr<const bucket> open_bucket(std::span<const layer_files> layers, std::size_t number,
                                          detail::function_ref<file_place(std::size_t)> place_of) {
  std::unique_ptr<const bucket> newest;
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    if (const fingerprint& file = layers[layer].buckets[number]; file.size > 0)
      newest = std::make_unique<bucket>(place_of(layer), file, std::move(newest));
  }
  return newest;
}

bucket_set open_buckets(const std::filesystem::path& folder, std::span<const layer_files> layers) {
  bucket_set all;
  for (std::size_t number = 0; number < layers.front().buckets.size(); ++number) {
    all.push_back(open_bucket(layers, number, [&](std::size_t layer) {
      return file_place{folder / bucket_file_name(number, layers[layer].generation)};
    }));
  }
  return all;
}

}  // namespace troupe::graph::internal
