#include "convert/bucket_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <tuple>

#include "convert/alias_table.hpp"
#include "convert/columns.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

/// All that the input says about one id.
struct row {
  std::int32_t type;
  std::int64_t id;
  std::span<const record> mentions;  ///< Its node lines.
  std::span<const record> edges;
};

bool canonical_order(const record& a, const record& b) {
  if (a.source != b.source) return a.source < b.source;
  if (a.is_node() != b.is_node()) return a.is_node();
  if (a.is_node()) return std::tie(a.file, a.line) < std::tie(b.file, b.line);
  return std::tie(a.type, a.target, a.weight, a.features) < std::tie(b.type, b.target, b.weight, b.features);
}

std::vector<row> rows_of(std::span<const record> sorted) {
  std::vector<row> rows;
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto last = std::find_if(first, sorted.end(), [&](auto& r) { return r.source != first->source; });
    const auto edges = std::find_if(first, last, [](auto& r) { return !r.is_node(); });
    rows.push_back({first->is_node() ? first->type : no_type, first->source, {first, edges}, {edges, last}});
    first = last;
  }
  std::sort(rows.begin(), rows.end(),
            [](const row& a, const row& b) { return std::tie(a.type, a.id) < std::tie(b.type, b.id); });
  return rows;
}

class builder {
public:
  explicit builder(std::span<const std::filesystem::path> files) : files_{files} {}

  built_bucket build(std::uint32_t bucket, const std::vector<row>& rows) && {
    // At most two thirds full, which keeps probes short.
    out_.index.resize(std::bit_ceil(rows.size() + rows.size() / 2 + 1));
    out_.edge_offsets.push_back(0);
    std::vector<stratum> strata;
    for (std::uint32_t number = 0; number < rows.size(); ++number) {
      if (strata.empty() || strata.back().type != rows[number].type) {
        strata.push_back({.type = rows[number].type, .bucket = bucket, .first_row = number});
      }
      ++strata.back().count;
      add_node(number, rows[number]);
      add_edges(rows[number].edges);
    }
    for (stratum& each : strata) {
      each.weight =
          append_alias_table(out_.aliases, std::span{out_.weights}.subspan(each.first_row, each.count));
    }
    std::erase_if(strata, [](const stratum& each) { return each.type == no_type; });
    out_.node_columns = node_columns_.finish();
    out_.edge_columns = edge_columns_.finish();
    return {std::move(out_), std::move(strata)};
  }

private:
  void add_node(std::uint32_t number, const row& node) {
    out_.ids.push_back(node.id);
    out_.weights.push_back(node.mentions.empty() ? 0 : node.mentions.front().weight);
    const std::size_t mask = out_.index.size() - 1;
    std::uint64_t probe = hash_of(node.id);
    while (out_.index[probe & mask].id != index_slot::vacant) ++probe;
    out_.index[probe & mask] = {node.id, number, node.type};
    add_node_features(number, node.mentions);
  }

  /// A node's features may be spread over several lines, as DeepGNN allows, if those agree.
  void add_node_features(std::uint32_t number, std::span<const record> mentions) {
    std::map<std::int32_t, std::pair<feature_value, const record*>> seen;
    for (const record& mention : mentions) {
      if (mention.type != mentions.front().type) disagree(mentions.front(), mention, "type");
      if (mention.weight != mentions.front().weight) disagree(mentions.front(), mention, "weight");
      for (std::string_view rest = mention.features; !rest.empty();) {
        const feature_value value = take_feature(rest);
        const auto [found, is_new] = seen.try_emplace(value.form.id, value, &mention);
        const auto& [earlier, giver] = found->second;
        if (is_new) {
          node_columns_.add(number, value);
        } else if (earlier.form != value.form || earlier.bytes != value.bytes) {
          disagree(*giver, mention, fmt::format("feature {}", value.form.id));
        }
      }
    }
  }

  void add_edges(std::span<const record> edges) {
    for (const record& edge : edges) {
      for (std::string_view rest = edge.features; !rest.empty();) {
        edge_columns_.add(out_.edge_targets.size(), take_feature(rest));
      }
      out_.edge_targets.push_back(edge.target);
      out_.edge_weights.push_back(edge.weight);
      out_.edge_types.push_back(edge.type);
    }
    out_.edge_offsets.push_back(out_.edge_targets.size());
  }

  [[noreturn]] void disagree(const record& earlier, const record& later, std::string_view about) const {
    throw input_error{fmt::format("{}:{}: node {} was given with another {} at {}:{}",
                                  files_[later.file].string(), later.line, later.source, about,
                                  files_[earlier.file].string(), earlier.line)};
  }

  std::span<const std::filesystem::path> files_;
  bucket_arrays<owned> out_;
  column_builder node_columns_;
  column_builder edge_columns_;
};

}  // namespace

built_bucket build_bucket(std::uint32_t bucket, std::vector<record> records,
                          std::span<const std::filesystem::path> files) {
  if (records.size() > std::numeric_limits<std::uint32_t>::max()) {
    throw input_error{fmt::format("the graph is too large: bucket {} would hold 2^32 or more lines", bucket)};
  }
  std::sort(records.begin(), records.end(), [](auto& a, auto& b) { return canonical_order(a, b); });
  return builder{files}.build(bucket, rows_of(records));
}

}  // namespace troupe::graph::internal
