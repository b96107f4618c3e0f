// DeepGNN's binary folders. They have no checksums, so every offset is checked against its file.

#include <fcntl.h>
#include <fmt/core.h>

#include <map>
#include <unordered_map>

#include "convert/numbers.hpp"
#include "format/file.hpp"
#include "readers/binary_meta.hpp"
#include "readers/formats.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t features_bytes_max = std::uint64_t{1} << 30;

struct [[gnu::packed]] node_entry {
  std::int64_t id;
  std::uint64_t row;
  std::int32_t type;
};

struct edge_entry {
  std::int64_t target;
  std::uint64_t first_slot;
  std::int32_t type;
  float weight;
};

struct [[gnu::packed]] alias_record {
  std::int64_t id;
  std::int64_t alternative;
  float threshold;
};

class packed_file {
public:
  explicit packed_file(fs::path path) : path_{std::move(path)} {
    const detail::descriptor file = open_path(path_, O_RDONLY);
    if (file_size(path_) > 0) mapping_ = {file, detail::mapping::access::read};
  }

  template <class T>
  std::uint64_t count() const {
    if (mapping_.bytes().size() % sizeof(T) != 0) refuse();
    return mapping_.bytes().size() / sizeof(T);
  }
  std::string_view bytes(std::uint64_t first, std::uint64_t last) const {
    if (first > last || last > mapping_.bytes().size()) refuse();
    return {reinterpret_cast<const char*>(mapping_.bytes().data()) + first, last - first};
  }
  template <class T>
  T at(std::uint64_t index) const {
    if (index >= count<T>()) refuse();
    return raw_at<T>(bytes(index * sizeof(T), (index + 1) * sizeof(T)), 0);
  }

  [[noreturn]] void refuse(std::string_view problem = "the file is truncated or corrupted") const {
    throw input_error{fmt::format("{}: {}", path_.string(), problem)};
  }

private:
  fs::path path_;
  detail::mapping mapping_;
};

class feature_files {
public:
  feature_files(const fs::path& stem, const feature_types& named, bool is_temporal)
      : index_{stem.string() + ".index"}, data_{stem.string() + ".data"}, is_temporal_{is_temporal} {
    for (const auto& [id, name] : named) named_[id] = form_named(id, name);
  }

  std::string read(std::uint64_t first_slot, std::uint64_t last_slot) const {
    if (first_slot > last_slot) index_.refuse();
    std::string features;
    for (std::uint64_t slot = first_slot; slot < last_slot; ++slot) {
      const std::string_view bytes =
          data_.bytes(index_.at<std::uint64_t>(slot), index_.at<std::uint64_t>(slot + 1));
      if (features.size() + bytes.size() > features_bytes_max)
        data_.refuse("an item has over 1 GiB of features");
      if (!bytes.empty())
        append_feature(features, {form_of(static_cast<std::int32_t>(slot - first_slot), bytes), bytes});
    }
    return features;
  }

private:
  feature_form form_of(std::int32_t id, std::string_view bytes) const {
    const auto named = named_.find(id);
    feature_form form = named != named_.end() ? named->second : feature_form{id, feature_kind::untyped};
    bool fits = bytes.size() % size_of(form.type) == 0;
    if (form.kind == feature_kind::sparse) {
      const std::optional<sparse_value> sparse = sparse_value::in(bytes, size_of(form.type));
      fits = sparse.has_value();
      if (sparse) form.dimensions = sparse->dimensions;
    } else if (const auto versions = is_temporal_ ? versioned_value::in(bytes) : std::nullopt) {
      // Nothing marks a feature as versioned, but only a versioned value has offsets that parse as such.
      form.versioned = fits = true;
      for (std::size_t i = 0; i < versions->size(); ++i)
        fits = fits && (*versions)[i].size() % size_of(form.type) == 0;
    }
    if (!fits)
      data_.refuse(fmt::format("feature {} has a value of {} bytes, which is not of the type named", id,
                               bytes.size()));
    return form;
  }

  packed_file index_;
  packed_file data_;
  bool is_temporal_;
  std::map<int, feature_form> named_;
};

/// The nodes' weights are stored only in alias tables, whose records are in the order of the nodes.
class alias_weights {
public:
  alias_weights(const fs::path& file, double total) : total_{total} {
    if (!exists(file)) return;
    table_.emplace(file);
    for (std::uint64_t i = 0; i < table_->count<alias_record>(); ++i) {
      const auto each = table_->at<alias_record>(i);
      if (each.threshold < 1) lent_[std::int64_t{each.alternative}] += 1 - double{each.threshold};
    }
  }

  float next(std::int64_t id) {
    if (!table_) return 1;
    const auto own = table_->at<alias_record>(next_++);
    const auto lent = lent_.extract(id);
    const double share = own.threshold + (lent ? lent.mapped() : 0);
    const auto weight = as_weight(share * total_ / static_cast<double>(table_->count<alias_record>()));
    if (own.id != id || !weight) table_->refuse();
    return *weight;
  }

private:
  double total_;
  std::optional<packed_file> table_;
  std::unordered_map<std::int64_t, double> lent_;
  std::uint64_t next_ = 0;
};

class folder_reader {
public:
  explicit folder_reader(reading& job) : job_{job}, folder_{job.files.given}, meta_{folder_} {}

  void read() {
    if (meta_.is_temporal) out_.note_times();
    for (partition_ = 0; partition_ < meta_.node_weights.size(); ++partition_) {
      weights_.clear();
      for (int chunk = 0;
           chunk == 0 || exists(folder_ / fmt::format("neighbors_{}_{}.index", partition_, chunk)); ++chunk)
        read_chunk(fmt::format("{}_{}", partition_, chunk));
    }
    out_.flush();
    if (nodes_ == meta_.nodes && edges_ == meta_.edges) return;
    throw input_error{fmt::format("{}: it counts {} nodes and {} edges, but its partitions hold {} and {}",
                                  meta_.file.string(), meta_.nodes, meta_.edges, nodes_, edges_)};
  }

private:
  std::optional<feature_files> features(bool are_there, const std::string& stem,
                                        const feature_types& named) const {
    return are_there ? std::optional{feature_files{folder_ / stem, named, meta_.is_temporal}} : std::nullopt;
  }

  float weight_of(const node_entry& node, const packed_file& map) {
    const std::int32_t type = node.type;
    if (std::cmp_greater_equal(type, meta_.node_weights[partition_].size())) map.refuse();
    const auto [found, is_new] =
        weights_.try_emplace(type, folder_ / fmt::format("node_{}_{}.alias", type, partition_),
                             meta_.node_weights[partition_][type]);
    return found->second.next(node.id);
  }

  void read_chunk(const std::string& chunk) {
    const fs::path map_path = folder_ / ("node_" + chunk + ".map");
    const origin from = job_.add_source(map_path);
    const packed_file map{map_path};
    const packed_file slots{folder_ / ("node_" + chunk + ".index")};
    const auto values =
        features(meta_.has_node_features, "node_features_" + chunk, job_.options.node_features);
    for (std::uint64_t i = 0; i < map.count<node_entry>(); ++i) {
      const auto node = map.at<node_entry>(i);
      if (node.id < 0 || node.type < no_type || node.row != i) map.refuse();
      if (node.type == no_type) continue;
      const std::string own =
          values ? values->read(slots.at<std::uint64_t>(i), slots.at<std::uint64_t>(i + 1)) : "";
      out_.add({node.id, record::no_target, node.type, weight_of(node, map), own, {}, from});
      ++nodes_;
      job_.advance(static_cast<std::int64_t>(sizeof(node_entry) + sizeof(alias_record) + own.size()));
    }
    read_edges(chunk, map);
  }

  void read_edges(const std::string& chunk, const packed_file& map) {
    const packed_file offsets{folder_ / ("neighbors_" + chunk + ".index")};
    const packed_file edges{folder_ / ("edge_" + chunk + ".index")};
    std::optional<packed_file> times;
    if (meta_.is_temporal) times.emplace(folder_ / ("edge_" + chunk + ".timestamp"));
    const auto values =
        features(meta_.has_edge_features, "edge_features_" + chunk, job_.options.edge_features);
    for (std::uint64_t row = 0; row < map.count<node_entry>(); ++row) {
      const auto first = offsets.at<std::uint64_t>(row);
      const auto last = offsets.at<std::uint64_t>(row + 1);
      if (first > last) offsets.refuse();
      for (std::uint64_t i = first; i < last; ++i, ++edges_) {
        const auto edge = edges.at<edge_entry>(i);
        const std::uint64_t last_slot = edges.at<edge_entry>(i + 1).first_slot;
        const std::optional<float> weight = as_weight(edge.weight);
        if (edge.target < 0 || edge.type < 0 || !weight)
          edges.refuse("an edge has a negative target, type or weight");
        out_.add({map.at<node_entry>(row).id, edge.target, edge.type, *weight,
                  values ? values->read(edge.first_slot, last_slot) : "",
                  times ? lifetime{times->at<std::int64_t>(2 * i + 1), times->at<std::int64_t>(2 * i + 2)}
                        : lifetime{}});
      }
      constexpr std::int64_t edge_bytes = sizeof(edge_entry) + 36;  // Includes the edge's alias table record.
      job_.advance(static_cast<std::int64_t>(last - first) * edge_bytes);
    }
  }

  reading& job_;
  fs::path folder_;
  binary_meta meta_;
  spill::writer out_{job_.records};
  std::size_t partition_ = 0;
  std::map<std::int32_t, alias_weights> weights_;
  std::int64_t nodes_ = 0;
  std::int64_t edges_ = 0;
};

}  // namespace

void read_binary(reading& job) {
  folder_reader{job}.read();
}

}  // namespace troupe::graph::internal
