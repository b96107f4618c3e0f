#pragma once

#include <vector>

#include "kernels/edges.hpp"

namespace troupe::graph::internal {

struct typed_edge {
  const bucket* home;
  std::uint32_t number;
  std::int32_t type;
};

/// A source, a type and a target.
using excluded_edge = std::array<std::int64_t, 3>;

/// The edges of one node that a query admits, ranked from 0 in their stored order.
class candidates {
public:
  /// `excluded` is sorted, and has only edges of this node.
  void reset(const located& node, const type_filter& types, std::optional<std::int64_t> time,
             std::span<const excluded_edge> excluded, bool is_weighted) {
    parts_.clear();
    merged_.clear();
    size_ = 0;
    weight_ = 0;
    for_each_stretch(node, types, time, [&](const stretch& each) {
      if (excluded.empty()) return add(each);
      for (std::uint32_t edge = each.first; edge < each.first + each.count; ++edge) {
        if (!std::ranges::binary_search(excluded,
                                        excluded_edge{node.slot->id, each.type, each.home->target_of(edge)}))
          add(only(each, edge));
      }
    });
    if (is_weighted && parts_.size() > 1 && node.home->below() && !time && excluded.empty()) merge_runs(node);
  }

  std::uint32_t size() const { return size_; }
  bool has_weight() const { return weight_ > 0; }
  /// Null unless all the edges are consecutive.
  const stretch* only_stretch() const { return parts_.size() == 1 ? &parts_.front().edges : nullptr; }

  typed_edge operator[](std::uint32_t rank) const {
    const part& within = parts_.size() == 1
                             ? parts_.front()
                             : *std::prev(std::ranges::upper_bound(parts_, rank, {}, &part::first_rank));
    return {within.edges.home, within.edges.first + rank - within.first_rank, within.edges.type};
  }
  float weight(std::uint32_t rank) const {
    const typed_edge edge = (*this)[rank];
    return edge.home->edge_weights[edge.number];
  }
  std::int64_t created(std::uint32_t rank) const {
    const typed_edge edge = (*this)[rank];
    return edge.home->time_of(edge.number).created;
  }

  std::uint32_t rank_by_weight(detail::random_stream& random) const {
    if (!merged_.empty()) [[unlikely]] {
      const merged_part& within = by_weight(merged_, random);
      return within.first_rank + within.run.rank_by_weight(random);
    }
    const auto& [edges, first_rank, weight_through] = by_weight(parts_, random);
    return first_rank + draw_by_alias(edges.home->edge_aliases, edges.first, edges.count, random) -
           edges.first;
  }

private:
  struct part {
    stretch edges;
    std::uint32_t first_rank;
    double weight_through;
  };
  struct merged_part {
    merged_run run;
    std::uint32_t first_rank;
    double weight_through;
  };

  void add(const stretch& each) {
    weight_ += double{each.mean_weight} * each.count;
    part& added = parts_.emplace_back();
    added.edges = each;
    added.first_rank = std::exchange(size_, size_ + each.count);
    added.weight_through = weight_;
  }

  template <class Part>
  const Part& by_weight(const std::vector<Part>& parts, detail::random_stream& random) const {
    if (parts.size() == 1) return parts.front();
    return *std::ranges::upper_bound(parts, random.unit() * weight_, {}, &Part::weight_through);
  }

  /// A piece of a run has no alias table of its own.
  void merge_runs(const located& node) {
    weight_ = 0;
    for (auto next = parts_.begin(); next != parts_.end();) {
      const part& first = *next;
      pieces_.clear();
      for (; next != parts_.end() && next->edges.type == first.edges.type; ++next)
        pieces_.push_back(next->edges);
      merged_run run{*node.home, node.slot->id, pieces_};
      weight_ += double{run.mean_weight()} * run.size();
      merged_.push_back({std::move(run), first.first_rank, weight_});
    }
  }

  std::vector<part> parts_;
  std::vector<merged_part> merged_;
  std::vector<stretch> pieces_;
  std::uint32_t size_ = 0;
  double weight_ = 0;
};

}  // namespace troupe::graph::internal
