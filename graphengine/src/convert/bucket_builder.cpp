#include "convert/bucket_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>

#include "convert/alias_table.hpp"
#include "convert/columns.hpp"
#include "troupe/detail/formats/text_file.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

/// The stratum that an entry of this type belongs to. Entries come ordered by type.
stratum& stratum_for(std::vector<stratum>& strata, std::int32_t type, std::uint32_t bucket,
                     std::uint32_t entry) {
  if (strata.empty() || strata.back().type != type) strata.push_back({type, bucket, entry});
  ++strata.back().entries;
  return strata.back();
}

/// Weights that were recovered from DeepGNN's alias tables differ in their last digits.
bool is_same_weight(const record& a, const record& b) {
  return std::abs(a.weight - b.weight) <= (a.from.offset == origin::no_line ? 1e-4 * a.weight : 0);
}

class builder {
public:
  builder(std::uint32_t bucket, const std::vector<std::string>& files) : bucket_{bucket}, files_{files} {}

  built_bucket build(const sorted_rows& sorted) && {
    // At most two thirds full, which keeps probes short.
    out_.index.resize(std::bit_ceil(sorted.rows.size() + sorted.rows.size() / 2 + 1));
    out_.edge_targets.reserve(sorted.records.size());
    out_.edge_weights.reserve(sorted.records.size());
    out_.edge_aliases.reserve(sorted.records.size());
    for (std::uint32_t number = 0; const row& each : sorted.rows) {
      add_node(number, each);
      add_edges(number++, each.edges);
    }
    out_.runs.push_back({UINT32_MAX, no_type, edge_count(), 0});
    if (!has_unequal_run_) out_.edge_aliases = {};
    if (!out_.edge_times.empty()) out_.edge_times.resize(edge_count());
    const std::int64_t greatest = out_.edge_targets.empty() ? 0 : std::ranges::max(out_.edge_targets);
    if (std::in_range<std::uint32_t>(greatest)) {
      const std::vector<std::int64_t> wide = std::exchange(out_.edge_targets, {});
      out_.narrow_targets.assign(wide.begin(), wide.end());
    }
    out_.node_columns = node_columns_.finish();
    out_.edge_columns = edge_columns_.finish();
    built_bucket built{
        .node_strata = weigh_nodes(), .edge_strata = order_runs_by_type(), .greatest_target = greatest};
    built.content = std::move(out_);
    return built;
  }

private:
  std::uint32_t edge_count() const { return out_.edge_weights.size(); }

  void add_node(std::uint32_t number, const row& node) {
    out_.ids.push_back(node.id);
    out_.types.push_back(node.type);
    out_.weights.push_back(node.mentions.empty() ? 0 : node.mentions.front().weight);
    const std::size_t mask = out_.index.size() - 1;
    std::uint64_t probe = hash_of(node.id);
    while (out_.index[probe & mask].id != index_slot::vacant) ++probe;
    out_.index[probe & mask] = {node.id, number, static_cast<std::uint32_t>(out_.runs.size())};
    add_node_features(number, node.mentions);
  }

  /// A node's features may be spread over several lines, as DeepGNN allows, if the lines agree.
  void add_node_features(std::uint32_t number, std::span<const record> mentions) {
    std::map<std::int32_t, std::pair<feature_value, const record*>> seen;
    for (const record& mention : mentions) {
      if (mention.type != record::implied) {
        if (mention.type != mentions.front().type) disagree(mentions.front(), mention, "type");
        if (!is_same_weight(mentions.front(), mention)) disagree(mentions.front(), mention, "weight");
      }
      for (std::string_view rest = mention.features; !rest.empty();) {
        const feature_value value = take_feature(rest);
        const auto [found, is_new] = seen.try_emplace(value.form.id, value, &mention);
        const auto& [earlier, giver] = found->second;
        if (is_new) node_columns_.add(number, value);
        if (earlier.form == value.form && earlier.bytes == value.bytes) continue;
        if (value.form.id != name_feature)
          disagree(*giver, mention, fmt::format("feature {}", value.form.id));
        throw input_error{fmt::format("{}: the ids {} and {} have the same hash; change one of them",
                                      mention.from.to_string(files_), detail::shown(value.bytes),
                                      detail::shown(earlier.bytes))};
      }
    }
  }

  void add_edges(std::uint32_t number, std::span<const record> edges) {
    while (!edges.empty()) {
      const std::int32_t type = edges.front().type;
      const std::uint32_t first = edge_count();
      for (; !edges.empty() && edges.front().type == type; edges = edges.subspan(1)) add_edge(edges.front());
      const auto weights = std::span{out_.edge_weights}.subspan(first);
      has_unequal_run_ =
          has_unequal_run_ || std::ranges::adjacent_find(weights, std::not_equal_to{}) != weights.end();
      const double total = run_weights_.emplace_back(aliases_.append(out_.edge_aliases, weights));
      const auto mean = static_cast<float>(total / static_cast<double>(weights.size()));
      out_.runs.push_back(
          {number, type, first, total > 0 ? std::max(mean, std::numeric_limits<float>::denorm_min()) : 0});
    }
  }

  void add_edge(const record& edge) {
    for (std::string_view rest = edge.features; !rest.empty();)
      edge_columns_.add(edge_count(), take_feature(rest));
    if (edge.time != lifetime{}) {
      out_.edge_times.resize(edge_count());
      out_.edge_times.push_back(edge.time);
    }
    out_.edge_targets.push_back(edge.target);
    out_.edge_weights.push_back(edge.weight);
  }

  std::vector<stratum> weigh_nodes() {
    std::vector<stratum> strata;
    for (std::uint32_t row = 0; const std::int32_t type : out_.types)
      ++stratum_for(strata, type, bucket_, row++).count;
    for (stratum& each : strata)
      each.weight =
          aliases_.append(out_.aliases, std::span{out_.weights}.subspan(each.first_entry, each.entries));
    std::erase_if(strata, [](const stratum& each) { return each.type == no_type; });
    return strata;
  }

  std::vector<stratum> order_runs_by_type() {
    std::vector<std::uint32_t> order(run_weights_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::uint32_t run) { return out_.runs[run].type; });
    std::vector<stratum> strata;
    for (const std::uint32_t run : order) {
      stratum& own = stratum_for(strata, out_.runs[run].type, bucket_, out_.typed_runs.size());
      own.count += out_.runs[run + 1].first_edge - out_.runs[run].first_edge;
      own.weight += run_weights_[run];
      out_.typed_runs.push_back({run, own.count, own.weight});
    }
    return strata;
  }

  [[noreturn]] void disagree(const record& earlier, const record& later, std::string_view about) const {
    throw input_error{fmt::format("{}: node {} was given with another {} at {}", later.from.to_string(files_),
                                  later.source, about, earlier.from.to_string(files_))};
  }

  std::uint32_t bucket_;
  const std::vector<std::string>& files_;
  bucket_arrays<owned> out_;
  column_builder node_columns_;
  column_builder edge_columns_;
  alias_builder aliases_;
  std::vector<double> run_weights_;
  bool has_unequal_run_ = false;
};

}  // namespace

built_bucket build_bucket(std::uint32_t bucket, const sorted_rows& sorted,
                          const std::vector<std::string>& files) {
  if (sorted.records.size() >= UINT32_MAX)
    throw input_error{fmt::format("the graph is too large: bucket {} would hold 2^32 or more lines", bucket)};
  return builder{bucket, files}.build(sorted);
}

}  // namespace troupe::graph::internal
