#include "batches/joining.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <list>
#include <ranges>

#include "batches/ordering.hpp"
#include "batches/tables.hpp"
#include "data/batches/unify.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

using data::join_kind;

struct side_rule {
  bool is_shown;
  bool keeps_matched;
  bool keeps_unmatched;
};

side_rule rule_for(join_kind kind, bool is_left) {
  using enum join_kind;
  if (kind == (is_left ? right_semi : left_semi) || kind == (is_left ? right_anti : left_anti))
    return {false, false, false};
  const bool is_anti = kind == left_anti || kind == right_anti;
  return {true, !is_anti, is_anti || kind == full_outer || kind == (is_left ? left_outer : right_outer)};
}

std::vector<bool> null_keys(const data::batch& keys) {
  std::vector<bool> is_null;
  for (const data::named_column& key : keys.columns()) {
    const data::null_mask nulls = key.values.nulls();
    if (nulls.may_have_any()) is_null.resize(keys.rows());
    for (std::int64_t row = 0; nulls.may_have_any() && row < keys.rows(); ++row)
      is_null[row] = is_null[row] || nulls[row];
  }
  return is_null;
}

/// The key columns, decoded and under the left side's names. A side with no columns gets nulls.
data::batch keys_in(const data::batch& rows, const std::vector<std::string>& own,
                    const std::vector<std::string>& names) {
  std::vector<data::named_column> keys;
  keys.reserve(own.size());
  for (std::size_t i = 0; i < own.size(); ++i)
    keys.push_back(
        {names[i], rows.columns().empty() ? data::any_column{formats::typed("n")} : rows[own[i]].plain()});
  return data::batch(std::move(keys));
}

struct hash_table {
  hash_table(const data::batch& keys, std::uint64_t given)
      : id{given},
        types{keys.slice(0, 0)},
        index{use_arrow().relations.index(table_in(keys, "be a key"))},
        members{index->groups(), null_keys(keys)} {}

  std::uint64_t id;
  data::batch types;
  std::unique_ptr<formats::key_index> index;
  group_members members;
};

std::uint64_t hash_of(const formats::array& column, std::uint64_t seed) {
  seed = random_stream{seed, column.offset, column.length}.bits();
  for (const buffer& bytes : column.buffers) seed = XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
  for (const formats::table* inner : {&column.children, &column.dictionary}) {
    for (const formats::array& each : *inner) seed = hash_of(each, seed);
  }
  return XXH3_64bits_withSeed(column.format.data(), column.format.size(), seed);
}

/// Hashes the content, since a lost side may have other rows when it is made again.
std::uint64_t id_of(const data::batch& side, const std::vector<std::string>& keys) {
  std::uint64_t id = 0;
  for (const std::string& key : keys) id = side.columns().empty() ? 0 : hash_of(inside_of(side[key]), id);
  return id;
}

/// Caches hash tables, since building one for each block would take most of a join's time.
hash_table& kept_table(std::uint64_t id, const data::batch& types, function_ref<data::batch()> keys) {
  constexpr std::size_t kept_max = 4;
  thread_local std::list<hash_table> kept;
  const auto found = std::ranges::find_if(
      kept, [&](const hash_table& each) { return each.id == id && have_same_columns(each.types, types); });
  if (found != kept.end()) return *found;
  if (kept.size() == kept_max) kept.pop_back();
  return kept.emplace_front(keys(), id);
}

/// The rows of the result, as positions in both sides.
struct matches {
  void add(row_index probed, row_index built) {
    probe.push_back(probed);
    build.push_back(built);
  }

  std::vector<row_index> probe;
  std::vector<row_index> build;
};

matches find_matches(hash_table& table, const data::batch& keys, side_rule probe, side_rule build) {
  const formats::array found = table.index->find(table_in(keys, "be a key"));
  const auto members_for = [&, is_absent = data::null_mask{found}, ids = ids_in(found)](row_index row) {
    return is_absent[row] ? std::span<const row_index>{} : table.members[ids[row]];
  };
  const bool gives_pairs = probe.is_shown && build.is_shown;
  const bool has_unique_keys = std::cmp_equal(table.index->groups().count, table.index->groups().ids.length);
  std::int64_t pairs = has_unique_keys ? keys.rows() : 0;
  for (row_index row = 0; gives_pairs && !has_unique_keys && row < keys.rows(); ++row)
    pairs += std::ssize(members_for(row));
  matches all;
  all.probe.reserve(indexable(pairs));
  all.build.reserve(pairs);
  const bool needs_marks = build.keeps_unmatched || !probe.is_shown;
  std::vector<bool> is_matched(needs_marks ? table.index->groups().ids.length : 0);
  for (row_index row = 0; row < keys.rows(); ++row) {
    const std::span<const row_index> members = members_for(row);
    if (members.empty() ? probe.keeps_unmatched : probe.keeps_matched && !gives_pairs) all.add(row, no_row);
    for (const row_index member : gives_pairs ? members : members.first(0)) all.add(row, member);
    if (!needs_marks || members.empty() || is_matched[members.front()]) continue;
    for (const row_index member : members) is_matched[member] = true;
  }
  for (row_index row = 0; row < is_matched.size(); ++row) {
    if (is_matched[row] ? !gives_pairs && build.keeps_matched : build.keeps_unmatched) all.add(no_row, row);
  }
  return all;
}

/// Repeated text is not copied: it becomes a dictionary, until a later step needs it plain.
data::any_column repeated_rows(const data::any_column& values, std::span<const row_index> positions) {
  if (values.type() != "string" || values.rows() == 0 || std::ssize(positions) < 2 * values.rows() ||
      std::ranges::count(positions, no_row) > 0)
    return take_or_null(values, positions);
  formats::array packed = inside_of(data::any_column{
      any_tensor{dtype::int32, {positions.size()}, buffer::copy_of(std::as_bytes(positions))}});
  packed.flags |= formats::packed_flag;
  packed.dictionary = {inside_of(values)};
  return data::any_column{std::move(packed)};
}

std::vector<data::named_column> gathered(const data::batch& rows, std::span<const row_index> positions,
                                         const std::vector<std::string>& left_out) {
  const bool is_unchanged =
      std::ranges::equal(positions, std::views::iota(row_index{0}, indexable(rows.rows())));
  std::vector<data::named_column> columns;
  for (const auto& [name, values] : rows.columns()) {
    if (std::ranges::count(left_out, name) == 0)
      columns.push_back({name, is_unchanged ? values : repeated_rows(values, positions)});
  }
  return columns;
}

data::batch side_by_side(std::vector<data::named_column> left, std::vector<data::named_column> right,
                         const data::join_options& options) {
  for (data::named_column& column : left) {
    const auto other = std::ranges::find(right, column.name, &data::named_column::name);
    if (other == right.end()) continue;
    if (options.left_suffix == options.right_suffix)
      throw input_error{fmt::format(
          "both sides of the join have a column '{}': give `left_suffix` or `right_suffix`", column.name)};
    column.name += options.left_suffix;
    other->name += options.right_suffix;
  }
  std::ranges::move(right, std::back_inserter(left));
  return data::batch(std::move(left));
}

/// The keys appear once: from the right in a right outer join, from either in a full one, else the left.
data::batch assembled(const std::array<data::batch, 2>& sides, std::span<const row_index> left,
                      std::span<const row_index> right, const joining& join) {
  const data::join_options& options = join.options;
  if (!rule_for(options.kind, false).is_shown) return data::batch(gathered(sides[0], left, {}));
  if (!rule_for(options.kind, true).is_shown) return data::batch(gathered(sides[1], right, {}));
  if (options.kind == join_kind::right_outer)
    return side_by_side(gathered(sides[0], left, join.keys), gathered(sides[1], right, {}), options);
  data::batch first(gathered(sides[0], left, {}));
  if (options.kind == join_kind::full_outer && sides[1].rows() > 0) {
    std::vector<row_index> either{left.begin(), left.end()};
    for (std::size_t i = 0; i < either.size(); ++i)
      either[i] = left[i] != no_row ? left[i] : indexable(sides[0].rows() + right[i]);
    for (std::size_t i = 0; i < join.keys.size(); ++i) {
      const data::batch own = sides[0].columns().empty() ? data::batch{} : sides[0].select({join.keys[i]});
      const data::batch both =
          concatenate({unpacked(own), unpacked({{join.keys[i], sides[1][options.right_keys[i]]}})});
      first = first.with(join.keys[i], take(both[join.keys[i]], either));
    }
  }
  return side_by_side(first.columns(), gathered(sides[1], right, options.right_keys), options);
}

}  // namespace

bool may_broadcast(const joining& join, bool is_left) {
  const data::join_options& options = join.options;
  // A suffix must go on the same names in every block.
  const bool names_vary =
      options.left_suffix != options.right_suffix && !join.has_known_columns[is_left ? 1 : 0];
  return !rule_for(options.kind, is_left).keeps_unmatched && rule_for(options.kind, !is_left).is_shown &&
         !names_vary;
}

data::batch joined_rows(const data::batch& left, const data::batch& right, const joining& join,
                        std::optional<broadcast_side> shared) {
  const std::array sides{left, right};
  const auto keys_of = [&](bool is_left, const data::batch& rows) {
    return keys_in(rows, is_left ? join.keys : join.options.right_keys, join.keys);
  };
  const data::batch types =
      common_columns(keys_of(true, left.slice(0, 0)), keys_of(false, right.slice(0, 0)));
  const bool builds_left = shared ? shared->is_left : left.rows() < right.rows();
  const auto built_keys = [&] { return conformed(keys_of(builds_left, builds_left ? left : right), types); };
  std::optional<hash_table> own;
  hash_table& table =
      shared ? kept_table(builds_left ? id_of(left, join.keys) : id_of(right, join.options.right_keys), types,
                          built_keys)
             : own.emplace(built_keys(), 0);
  const matches found =
      find_matches(table, conformed(keys_of(!builds_left, builds_left ? right : left), types),
                   rule_for(join.options.kind, !builds_left), rule_for(join.options.kind, builds_left));
  return builds_left ? assembled(sides, found.build, found.probe, join)
                     : assembled(sides, found.probe, found.build, join);
}

std::vector<std::int64_t> hash_parts(const data::batch& rows, const std::vector<std::string>& keys,
                                     std::int64_t parts) {
  const data::batch chosen = rows.select(keys);
  const std::vector<std::uint64_t> hashes = use_arrow().relations.hashes(table_in(chosen, "be a key"));
  std::vector<std::int64_t> all(hashes.size());
  std::ranges::transform(hashes, all.begin(), [&](std::uint64_t hash) {
    return static_cast<std::int64_t>(__uint128_t{hash} * parts >> 64);
  });

  const std::vector<bool> is_null = null_keys(chosen);
  for (std::size_t row = 0; row < is_null.size(); ++row) {
    if (is_null[row]) all[row] = -1;
  }
  return all;
}

}  // namespace troupe::detail::datasets
