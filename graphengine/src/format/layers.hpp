#pragma once

// Reads a bucket of several layers as if one conversion had made it, down to the draws that a seed gives.

#include <map>
#include <mutex>

#include "format/alias_table.hpp"
#include "format/bucket.hpp"

namespace troupe::graph::internal {

/// Consecutive edges of one type in one layer.
struct stretch {
  const bucket* home;
  std::uint32_t first;
  std::uint32_t count;
  std::int32_t type;
  float mean_weight;  ///< Of the run that it is part of.
};

/// Visits the runs of a row in its own layer.
void for_each_own_run(const bucket& home, const index_slot& slot, const auto& visit) {
  for (std::size_t at = slot.first_run; home.runs[at].row == slot.row; ++at) {
    const edge_run& run = home.runs[at];
    visit(stretch{&home, run.first_edge, home.runs[at + 1].first_edge - run.first_edge, run.type,
                  run.mean_weight});
  }
}

/// The edges of an id in this layer and the older ones, in their order. Its cost follows the newer edges.
std::vector<stretch> merged_edges(const bucket& newest, std::int64_t id);

struct run_weights {
  float mean = 0;
  std::vector<alias_entry> aliases{};
};

/// The edges of one source and type, over all layers.
class merged_run {
public:
  /// `newest` is the newest layer that has a row for `source`.
  merged_run(const bucket& newest, std::int64_t source, std::span<const stretch> pieces);

  std::uint32_t size() const { return size_; }
  float mean_weight() const { return weights_ ? weights_->mean : first_.mean_weight; }
  std::uint32_t rank_by_weight(detail::random_stream& random) const {
    if (weights_) return draw_by_alias(weights_->aliases, 0, size_, random);
    return draw_by_alias(first_.home->edge_aliases, first_.first, size_, random) - first_.first;
  }

private:
  stretch first_;
  std::uint32_t size_ = 0;
  std::shared_ptr<const run_weights> weights_;  ///< Null if the first piece's layer describes the whole run.
};

/// What draws from a whole bucket need.
struct bucket_directory {
  struct run {
    std::int32_t type;
    std::int32_t source_type;
    std::int64_t source;
    std::uint32_t edges_through;
    double weight_through;
  };

  std::vector<std::int64_t> ids;  ///< By type, then id.
  std::vector<std::int32_t> types;
  std::vector<alias_entry> aliases;
  std::vector<run> runs;  ///< In the order of `typed_runs`.
};

/// Tables that span a bucket's layers, which are made when they are first needed.
struct merged_tables {
  std::once_flag has_directory;
  bucket_directory directory;
  std::mutex mutex;
  std::map<std::pair<std::int64_t, std::int32_t>, std::shared_ptr<const run_weights>> long_runs;
};

/// Only for a bucket of several layers.
const bucket_directory& directory_of(const bucket& newest);

}  // namespace troupe::graph::internal
