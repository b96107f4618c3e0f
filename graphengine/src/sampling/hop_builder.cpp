#include "sampling/hop_builder.hpp"

#include <algorithm>

namespace troupe::graph::internal {
namespace {

/// Sources are written this many at a time, whatever their count, which saves a branch that is hard to
/// predict.
constexpr std::size_t fill_step = 16;

}  // namespace

hop_builder::hop_builder(std::int64_t first_source, std::size_t edges_max, const edge_query& what,
                         numbering& nodes, disjoint_nodes* disjoint)
    : what_{what},
      nodes_{nodes},
      disjoint_{disjoint},
      sources_{integers::uninitialized({edges_max + fill_step})},
      targets_{integers::uninitialized({edges_max})},
      next_source_{first_source} {
  if (!disjoint) nodes_.make_room(edges_max);
}

void hop_builder::add(const answer& found) {
  const std::size_t first = size_;
  std::int64_t* const sources = sources_.mutable_values().data();
  std::int64_t* next = sources + first;
  std::int64_t source = next_source_;
  for (const std::uint64_t count : *found.counts) {
    for (std::size_t done = 0; done < count; done += fill_step) std::fill_n(next + done, fill_step, source);
    next += count;
    ++source;
  }
  next_source_ = source;
  size_ = next - sources;

  std::int64_t* const targets = targets_.mutable_values().data();
  const auto renumber = [&](const auto ids) {
    if (!disjoint_) return nodes_.renumber(ids, targets + first);
    for (std::size_t edge = first; edge < size_; ++edge)
      targets[edge] = disjoint_->number(disjoint_->origins[sources[edge]], ids[edge - first]);
  };
  const any_tensor& ids = found.columns.front();
  what_.is_narrow ? renumber(ids.as<std::uint32_t>().values()) : renumber(ids.as<std::int64_t>().values());

  for (std::size_t column = 1; column < found.columns.size(); ++column) {
    const any_tensor& part = found.columns[column];
    if (details_.size() < column) {
      std::vector<std::int64_t> shape = part.shape();
      shape.front() = std::ssize(targets_);
      details_.push_back(any_tensor::uninitialized(part.type(), shape));
    }
    const std::span<std::byte> all = details_[column - 1].mutable_bytes();
    if (!all.empty()) std::ranges::copy(part.bytes(), all.data() + first * (all.size() / targets_.size()));
  }
}

void hop_builder::finish(subgraph& whole) && {
  const auto size = static_cast<std::int64_t>(size_);
  whole.nodes = disjoint_ ? integers::from(disjoint_->ids) : nodes_.ids();
  subgraph::hop& hop = whole.hops.emplace_back(
      subgraph::hop{sources_.slice(0, size), targets_.slice(0, size), std::ssize(whole.nodes)});
  if (what_.details != edge_details::none) {
    hop.weights = details_[0].slice(0, size).as<float>();
    hop.types = details_[1].slice(0, size).as<std::int32_t>();
  }
  if (what_.details == edge_details::with_times) hop.created = details_[2].slice(0, size).as<std::int64_t>();
  if (!what_.features.features.empty()) hop.features = details_.back().slice(0, size);
}

}  // namespace troupe::graph::internal
