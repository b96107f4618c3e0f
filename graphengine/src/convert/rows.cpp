#include "convert/rows.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "convert/spill.hpp"
#include "format/numbering.hpp"

namespace troupe::graph::internal {
namespace {

auto edge_key(const record& edge) {
  return std::tie(edge.type, edge.target, edge.time, edge.weight, edge.features);
}

bool canonical_order(const record& a, const record& b) {
  if (a.is_node() != b.is_node()) return a.is_node();
  if (!a.is_node())
    return a.type == b.type && a.target != b.target ? a.target < b.target : edge_key(a) < edge_key(b);
  const auto key = [](const record& node) {
    return std::tuple<bool, std::uint64_t, std::uint64_t>{node.type == record::implied, node.from.file,
                                                          node.from.offset};
  };
  return key(a) < key(b);
}

row row_of(std::span<record> own, bool drops_repeats) {
  std::sort(own.begin(), own.end(), [](const record& a, const record& b) { return canonical_order(a, b); });
  const auto first_edge = std::ranges::find_if_not(own, &record::is_node);
  const auto last_edge =
      drops_repeats ? std::ranges::unique(first_edge, own.end(), {}, edge_key).begin() : own.end();
  return {own.front().source,
          own.front().is_node() ? std::max(own.front().type, 0) : no_type,
          {own.begin(), first_edge},
          {first_edge, last_edge}};
}

}  // namespace

// A counting sort by source, which reads the buffer twice rather than hold its records twice.
sorted_rows::sorted_rows(std::string_view buffer, bool drops_repeats) {
  std::vector<std::int64_t> source_of;
  for (std::string_view rest = buffer; !rest.empty();) source_of.push_back(take_record(rest).source);
  numbering sources{{}, source_of.size(), UINT64_MAX};
  sources.renumber(source_of);
  std::vector<std::size_t> next(sources.ids().size());
  for (const std::int64_t number : source_of) ++next[number];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), std::size_t{0});
  records.resize(source_of.size());
  for (const std::int64_t number : source_of) records[next[number]++] = take_record(buffer);

  for (std::size_t first = 0; const std::size_t last : next) {
    rows.push_back(row_of(std::span{records}.subspan(first, last - first), drops_repeats));
    first = last;
  }
  std::ranges::sort(rows, {}, [](const row& each) { return std::pair{each.type, each.id}; });
}

}  // namespace troupe::graph::internal
