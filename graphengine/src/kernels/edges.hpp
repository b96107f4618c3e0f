#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "kernels/blocks.hpp"
#include "kernels/query.hpp"

namespace troupe::graph::internal {

/// Consecutive edges of one type.
struct stretch {
  std::uint32_t first;
  std::uint32_t count;
  std::int32_t type;
  float mean_weight;
};

struct typed_edge {
  std::uint32_t number;
  std::int32_t type;
};

template <class Visit>
void for_each_run(const located& node, const type_filter& types, const Visit& visit) {
  if (!node.slot) return;
  const mapped<edge_run>& runs = node.home->runs;
  for (std::size_t at = node.slot->first_run; runs[at].row == node.slot->row; ++at) {
    const edge_run& run = runs[at];
    if (types && !std::binary_search(types->begin(), types->end(), run.type)) continue;
    visit(stretch{run.first_edge, runs[at + 1].first_edge - run.first_edge, run.type, run.mean_weight});
  }
}

/// Like `for_each_run`, but given a `time` it visits each edge that is live then as a separate stretch.
template <class Visit>
void for_each_stretch(const located& node, const type_filter& types, std::optional<std::int64_t> time,
                      const Visit& visit) {
  for_each_run(node, types, [&](const stretch& run) {
    if (!time) return visit(run);
    for (std::uint32_t edge = run.first; edge < run.first + run.count; ++edge) {
      if (node.home->time_of(edge).contains(*time))
        visit(stretch{edge, 1, run.type, node.home->edge_weights[edge]});
    }
  });
}

/// The first edge of the run that leads to `target` and is live at `time`.
inline std::optional<std::uint32_t> find_edge(const bucket& home, const stretch& run, std::int64_t target,
                                              std::optional<std::int64_t> time) {
  const std::uint32_t last = run.first + run.count;
  auto edge = static_cast<std::uint32_t>(home.first_edge_to(target, run.first, last));
  for (; edge < last && home.target_of(edge) == target; ++edge) {
    if (!time || home.time_of(edge).contains(*time)) return edge;
  }
  return std::nullopt;
}

/// The columns of an answer that describe edges. Threads may fill different places at once.
class edge_columns {
public:
  edge_columns(const extents& shape, edge_details details) {
    std::uint64_t size = sizeof(std::int64_t);
    for (const std::int64_t extent : shape.sizes) {
      check_result_size(extent, size);
      size *= extent;
    }
    targets_ = add<std::int64_t>(shape);
    if (details == edge_details::none) return;
    weights_ = add<float>(shape);
    types_ = add<std::int32_t>(shape);
    if (details == edge_details::with_times) created_ = add<std::int64_t>(shape);
  }

  /// Fills consecutive places, with the `typed_edge` that `edge_at(i)` gives for each.
  void set(std::size_t first, const bucket& home, std::size_t count, const auto& edge_at) const {
    const auto gather = [&,
                         out = targets_ + first](const auto targets) {  // A copy, which no store can alias.
      for (std::size_t i = 0; i < count; ++i) out[i] = targets[edge_at(i).number];
    };
    home.edge_targets.empty() ? gather(home.narrow_targets) : gather(home.edge_targets);
    for (std::size_t i = 0; weights_ && i < count; ++i) {
      const auto [number, type] = edge_at(i);
      set_details(first + i, home.edge_weights[number], type, created_ ? home.time_of(number).created : 0);
    }
  }
  void set_default(std::size_t place, const sample_query& defaults) const {
    targets_[place] = defaults.default_node;
    if (weights_) set_details(place, defaults.default_weight, defaults.default_type, -1);
  }

  std::vector<any_tensor> finish() && { return std::move(columns_); }

private:
  template <class T>
  T* add(const extents& shape) {
    return reinterpret_cast<T*>(
        columns_.emplace_back(tensor<T>::uninitialized(shape)).mutable_bytes().data());
  }

  void set_details(std::size_t place, float weight, std::int32_t type, std::int64_t created) const {
    weights_[place] = weight;
    types_[place] = type;
    if (created_) created_[place] = created;
  }

  std::vector<any_tensor> columns_;
  std::int64_t* targets_ = nullptr;
  float* weights_ = nullptr;
  std::int32_t* types_ = nullptr;
  std::int64_t* created_ = nullptr;
};

}  // namespace troupe::graph::internal
