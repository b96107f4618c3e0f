#include "convert/bucket_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "convert/stored_records.hpp"
#include "format/alias_table.hpp"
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
  if (a.weight == record::no_weight || b.weight == record::no_weight) return true;
  return std::abs(a.weight - b.weight) <= (a.from.offset == origin::no_line ? 1e-4 * a.weight : 0);
}

/// Its bytes are empty unless the feature has turned out to hold reals.
feature_value null_of(feature_form form, std::int32_t type, const feature_forms& settled) {
  for (const std::int32_t owner : {type, no_type}) {
    if (form.kind != feature_kind::untyped) break;
    if (const auto found = settled.find({owner, form.id}); found != settled.end()) form = found->second;
  }
  return {form, form.kind == feature_kind::dense && !form.versioned ? null_value(form.type) : ""};
}

class builder {
public:
  builder(std::uint32_t number, const build_rules& rules, const bucket* below)
      : bucket_{number}, rules_{rules}, below_{below} {}

  built_bucket build(sorted_rows& sorted, const std::filesystem::path& path) && {
    if (below_) std::erase_if(sorted.rows, [&](const row& each) { return !changes_older(each); });
    if (below_ && sorted.rows.empty()) return {};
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
    built_bucket built{{}, out_.ids.size(), edge_count(), weigh_nodes(), order_runs_by_type(), greatest};
    out_.node_columns = node_columns_.finish(built.node_features);
    out_.edge_columns = edge_columns_.finish(built.edge_features);
    built.file = write_bucket(path, out_);
    return built;
  }

private:
  std::uint32_t edge_count() const { return out_.edge_weights.size(); }

  /// Whether a row adds anything to the older layers. Throws if it contradicts them.
  bool changes_older(const row& node) const {
    const auto [home, slot] = find_row(*below_, node.id);
    const std::int32_t type = slot ? home->types[slot->row] : no_type;
    for (const record& mention : node.mentions) {
      check_type(mention, type);
      std::string_view rest = mention.features;
      if (mention.kind != record::basis::implied || rest.empty()) continue;
      const std::string_view name = take_feature(rest).bytes;
      if (const std::string_view older = stored_feature(*below_, node.id, name_feature);
          !older.empty() && older != name)
        refuse_clash(mention, name, older);
    }
    return !node.edges.empty() || (!node.mentions.empty() &&
                                   (type == no_type || node.mentions.front().kind != record::basis::implied));
  }

  /// A stored node of type 0 may only have been the end of an edge.
  void check_type(const record& mention, std::int32_t stored_type) const {
    if (mention.kind != record::basis::given || stored_type <= 0 || stored_type == mention.type) return;
    throw input_error{fmt::format("{}: the graph has node {} with the type {} already, not {}",
                                  mention.from.to_string(rules_.sources), mention.source, stored_type,
                                  mention.type)};
  }

  void add_node(std::uint32_t number, const row& node) {
    out_.ids.push_back(node.id);
    out_.types.push_back(node.type);
    out_.weights.push_back(node.weight);
    const std::size_t mask = out_.index.size() - 1;
    std::uint64_t probe = hash_of(node.id);
    while (out_.index[probe & mask].id != index_slot::vacant) ++probe;
    out_.index[probe & mask] = {node.id, number, static_cast<std::uint32_t>(out_.runs.size())};
    add_node_features(number, node);
  }

  void check_agreement(const record& first, const record& mention) const {
    if (mention.kind == record::basis::stored) check_type(first, mention.type);
    if (mention.kind != record::basis::given) return;
    if (mention.type != first.type) disagree(first, mention, "type");
    if (!is_same_weight(first, mention)) disagree(first, mention, "weight");
  }

  /// A node's features may be spread over several lines, as DeepGNN allows, if the lines agree. They replace
  /// those that are stored.
  void add_node_features(std::uint32_t number, const row& node) {
    std::map<std::int32_t, std::pair<feature_value, const record*>> seen;
    std::vector<std::pair<feature_form, const record*>> nulls;
    for (const record& mention : node.mentions) {
      check_agreement(node.mentions.front(), mention);
      for (std::string_view rest = mention.features; !rest.empty();) {
        const feature_value value = take_feature(rest);
        if (value.bytes.empty()) {
          nulls.emplace_back(value.form, &mention);
          continue;
        }
        const auto [found, is_new] = seen.try_emplace(value.form.id, value, &mention);
        const auto& [earlier, giver] = found->second;
        if (is_new) node_columns_.add(number, node.type, value);
        if (mention.kind == record::basis::stored ||
            (earlier.form == value.form && earlier.bytes == value.bytes))
          continue;
        if (value.form.id == name_feature) refuse_clash(mention, value.bytes, earlier.bytes);
        disagree(*giver, mention, feature_title(value.form.id));
      }
    }
    for (const auto& [form, mention] : nulls) {
      if (seen.try_emplace(form.id).second) add_null(number, node, form, *mention);
    }
  }

  void add_null(std::uint32_t number, const row& node, const feature_form& form, const record& mention) {
    if (below_ && !stored_feature(*below_, node.id, form.id).empty()) return;
    if (const feature_value null = null_of(form, node.type, rules_.node_forms); !null.bytes.empty()) {
      node_columns_.add(number, node.type, null);
    } else if (form.kind == feature_kind::dense) {
      refuse_null(mention, form);
    }
  }

  void add_edges(std::uint32_t number, std::span<const record> edges) {
    while (!edges.empty()) {
      const std::int32_t type = edges.front().type;
      const std::uint32_t first = edge_count();
      for (; !edges.empty() && edges.front().type == type; edges = edges.subspan(1)) {
        if (below_)
          out_.edge_ranks.push_back(rank_among(*below_, edges.front()).before + edge_count() - first);
        add_edge(edges.front());
      }
      const auto weights = std::span{out_.edge_weights}.subspan(first);
      has_unequal_run_ =
          has_unequal_run_ || std::ranges::adjacent_find(weights, std::not_equal_to{}) != weights.end();
      const double total = run_weights_.emplace_back(aliases_.append(out_.edge_aliases, weights));
      out_.runs.push_back({number, type, first, mean_weight_of(total, weights.size())});
    }
  }

  void add_edge(const record& edge) {
    for (std::string_view rest = edge.features; !rest.empty();) {
      feature_value value = take_feature(rest);
      if (value.bytes.empty()) value = null_of(value.form, edge.type, rules_.edge_forms);
      if (!value.bytes.empty()) edge_columns_.add(edge_count(), edge.type, value);
    }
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
    for (std::size_t at = 0; below_ && at < out_.ids.size(); ++at) {
      const auto [home, slot] = find_row(*below_, out_.ids[at]);
      if (!slot) continue;
      const std::int32_t type = home->types[slot->row];
      auto replaced = std::ranges::lower_bound(strata, type, {}, &stratum::type);
      if (replaced == strata.end() || replaced->type != type)
        replaced = strata.insert(replaced, {type, bucket_});
      --replaced->count;
      replaced->weight -= home->weights[slot->row];
    }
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

  std::string feature_title(std::int32_t id) const {
    const auto name = rules_.node_feature_names.find(id);
    return name == rules_.node_feature_names.end() ? fmt::format("feature {}", id)
                                                   : fmt::format("value in the column '{}'", name->second);
  }

  [[noreturn]] void disagree(const record& earlier, const record& later, std::string_view about) const {
    // In a table, the id in the graph may not be the one that was given.
    const std::string node =
        rules_.sources.at(later.from.file).has_rows ? "the node" : fmt::format("node {}", later.source);
    throw input_error{fmt::format("{}: {} was given with another {} at {}",
                                  later.from.to_string(rules_.sources), node, about,
                                  earlier.from.to_string(rules_.sources))};
  }

  [[noreturn]] void refuse_null(const record& mention, const feature_form& form) const {
    throw input_error{
        fmt::format("{}: the node has no {} yet, and {} cannot hold a null: fill it, or leave the column out",
                    mention.from.to_string(rules_.sources), feature_title(form.id), name_of(form.type))};
  }

  [[noreturn]] void refuse_clash(const record& mention, std::string_view name, std::string_view other) const {
    throw input_error{fmt::format("{}: the ids {} and {} have the same hash; change one of them",
                                  mention.from.to_string(rules_.sources), detail::shown(name),
                                  detail::shown(other))};
  }

  std::uint32_t bucket_;
  const build_rules& rules_;
  const bucket* below_;
  bucket_arrays<owned> out_;
  column_builder node_columns_;
  column_builder edge_columns_;
  alias_builder aliases_;
  std::vector<double> run_weights_;
  bool has_unequal_run_ = false;
};

}  // namespace

built_bucket build_bucket(std::uint32_t number, std::string_view records, const build_rules& rules,
                          const bucket* below, const std::filesystem::path& path) {
  sorted_rows sorted{records, rules, below};
  if (sorted.records.size() >= UINT32_MAX)
    throw input_error{fmt::format("the graph is too large: bucket {} would hold 2^32 or more lines", number)};
  return builder{number, rules, below}.build(sorted, path);
}

}  // namespace troupe::graph::internal
