#include "convert/rows.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "convert/stored_records.hpp"
#include "format/numbering.hpp"

namespace troupe::graph::internal {
namespace {

auto edge_key(const record& edge) {
  return std::tie(edge.type, edge.target, edge.time, edge.weight, edge.features);
}

bool canonical_order(const record& a, const record& b) {
  if (a.is_node() != b.is_node()) return a.is_node();
  if (!a.is_node()) {
    if (a.type == b.type && a.target != b.target) return a.target < b.target;
    const auto order = edge_key(a) <=> edge_key(b);
    return std::is_eq(order) ? a.kind > b.kind : std::is_lt(order);
  }
  const auto key = [](const record& node) {
    return std::tuple<record::basis, std::uint64_t, std::uint64_t>{node.kind, node.from.file,
                                                                   node.from.offset};
  };
  return key(a) < key(b);
}

/// Stored edges all stay, since they may be from before the graph was undirected.
std::span<record> without_repeats(std::span<record> edges, const bucket* below) {
  std::size_t kept = 0;
  for (const record& each : edges) {
    const bool is_repeat =
        each.kind == record::basis::given && ((kept > 0 && edge_key(edges[kept - 1]) == edge_key(each)) ||
                                              (below && rank_among(*below, each).is_repeat));
    if (!is_repeat) edges[kept++] = each;
  }
  return edges.first(kept);
}

row row_of(std::span<record> own, bool drops_repeats, const bucket* below) {
  std::sort(own.begin(), own.end(), [](const record& a, const record& b) { return canonical_order(a, b); });
  const auto first_edge = std::ranges::find_if_not(own, &record::is_node);
  row made{own.front().source, no_type, 0, {own.begin(), first_edge}, {first_edge, own.end()}};
  if (drops_repeats) made.edges = without_repeats(made.edges, below);
  if (const found_row older = below ? find_row(*below, made.id) : found_row{}; older.slot) {
    made.type = older.home->types[older.slot->row];
    made.weight = older.home->weights[older.slot->row];
  }
  const bool is_new = made.type == no_type;
  if (made.mentions.empty() || (!is_new && made.mentions.front().kind == record::basis::implied)) return made;
  made.type = made.mentions.front().type;
  const auto weighed = std::ranges::find_if(made.mentions, [](const record& each) {
    return each.kind != record::basis::implied && each.weight != record::no_weight;
  });
  made.weight = weighed != made.mentions.end() ? weighed->weight : is_new ? 1 : made.weight;
  return made;
}

record with_final_type(record item, const build_rules& rules) {
  const std::vector<std::int32_t>& types = item.is_node() ? rules.node_types : rules.edge_types;
  if (const std::size_t place = item.type - provisional_type_min; place < types.size())
    item.type = types[place];
  return item;
}

}  // namespace

// A counting sort by source, which reads the buffer twice rather than hold its records twice.
sorted_rows::sorted_rows(std::string_view buffer, const build_rules& rules, const bucket* below) {
  std::vector<std::int64_t> source_of;
  for (std::string_view rest = buffer; !rest.empty();) source_of.push_back(take_record(rest).source);
  numbering sources{UINT64_MAX, source_of.size()};
  sources.make_room(source_of.size());
  sources.renumber(source_of);
  std::vector<std::size_t> next(sources.ids().size());
  for (const std::int64_t number : source_of) ++next[number];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), std::size_t{0});
  records.resize(source_of.size());
  for (const std::int64_t number : source_of)
    records[next[number]++] = with_final_type(take_record(buffer), rules);

  for (std::size_t first = 0; const std::size_t last : next) {
    rows.push_back(row_of(std::span{records}.subspan(first, last - first), rules.drops_repeats, below));
    first = last;
  }
  std::ranges::sort(rows, {}, [](const row& each) { return std::pair{each.type, each.id}; });
}

}  // namespace troupe::graph::internal
