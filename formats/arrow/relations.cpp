#include <arrow/compute/row/grouper.h>

#include <bit>
#include <charconv>
#include <cmath>

#include "bridge.hpp"
#include "troupe/detail/random.hpp"

namespace troupe::detail::formats {
namespace {

/// Arrow tells keys apart by their bits, of which zero has two forms and NaN many.
array_ptr canonical_key(const array& column) {
  array_ptr values = comparable(column);
  if (values->type_id() == arrow::Type::NA) return cast_to(values, arrow::int8()).make_array();
  if (!arrow::is_floating(values->type_id())) return values;
  const arrow::Datum reals = call("add", {cast_to(values, arrow::float64()), arrow::Datum{0.0}});
  return call("if_else", {call("is_nan", {reals}), arrow::Datum{std::nan("")}, reals}).make_array();
}

class hash_index final : public key_index {
public:
  explicit hash_index(std::vector<arrow::Datum> keys) {
    const compute::ExecBatch rows = checked(compute::ExecBatch::Make(std::move(keys)));
    table_ = checked(compute::Grouper::Make(rows.GetTypes(), one_thread()));
    groups_.ids = from_arrow(checked(table_->Consume(compute::ExecSpan{rows})).make_array());
    groups_.count = table_->num_groups();
  }

  static std::vector<arrow::Datum> canonical(const table& keys) {
    std::vector<arrow::Datum> all(keys.size());
    std::ranges::transform(keys, all.begin(), canonical_key);
    return all;
  }

  const row_groups& groups() const override { return groups_; }

  array find(const table& keys) override {
    const compute::ExecBatch rows = checked(compute::ExecBatch::Make(canonical(keys)));
    return from_arrow(checked(table_->Lookup(compute::ExecSpan{rows})).make_array());
  }

private:
  std::unique_ptr<compute::Grouper> table_;
  row_groups groups_;
};

bool has_small_dictionary(const array& column) {
  return !column.dictionary.empty() && column.dictionary.front().length <= column.length &&
         null_count(column.dictionary.front()) == 0;
}

/// Numbers are cheaper to group than the text that they stand for.
array_ptr cheapest_key(const array& column) {
  if (!has_small_dictionary(column)) return canonical_key(column);
  array indices = column;
  const array entries = named(std::exchange(indices.dictionary, {}).front(), column.name);
  // A dictionary may hold a value twice.
  const hash_index distinct{{canonical_key(entries)}};
  if (distinct.groups().count == entries.length) return to_arrow(indices);
  return call("take", {to_arrow(distinct.groups().ids), to_arrow(indices)}).make_array();
}

/// Groups by dictionary index, without a hash table. With Arrow's, `table_group` takes over 50% longer.
row_groups groups_by_index(const array& column) {
  const array codes = from_arrow(cast_to(cheapest_key(column), arrow::int32()).make_array());
  const std::int64_t null_code = column.dictionary.front().length;
  std::vector<std::uint32_t> id_of_code(null_code + 1, UINT32_MAX);
  std::vector<std::uint32_t> ids(codes.length);
  std::uint32_t count = 0;
  const bool has_nulls = codes.may_have_nulls();
  const std::int32_t* const code_of = codes.values<std::int32_t>();
  for (std::int64_t row = 0; row < codes.length; ++row) {
    std::uint32_t& id = id_of_code[has_nulls && codes.is_null(row) ? null_code : code_of[row]];
    if (id == UINT32_MAX) id = count++;
    ids[row] = id;
  }
  row_groups groups{typed("I"), count};
  groups.ids.length = codes.length;
  groups.ids.buffers[1] = buffer_of(std::move(ids));
  return groups;
}

std::uint64_t hash_of(std::string_view text) {
  return std::hash<std::string_view>{}(text);
}

/// A number is hashed as the nearest `double`, and a time in nanoseconds, so that widening changes no hash.
template <class Mix>
void hash_rows(const array& column, const Mix& mix) {
  const array_ptr values = canonical_key(column);
  const arrow::Type::type id = values->type_id();
  const auto as = [&](const type_ptr& type) {
    return from_arrow(
        checked(compute::Cast(values, compute::CastOptions::Unsafe(type), one_thread())).make_array());
  };
  if (arrow::is_numeric(id) || id == arrow::Type::BOOL) {
    const array reals = as(arrow::float64());
    return mix([&](std::int64_t row) { return std::bit_cast<std::uint64_t>(reals.values<double>()[row]); });
  }
  if (const array time = from_arrow(values); time.format.starts_with('t')) {
    constexpr std::array<std::uint64_t, 5> nanoseconds{86'400'000'000'000, 1'000'000'000, 1'000'000, 1000, 1};
    const std::uint64_t unit = nanoseconds.at(std::string_view{"Dsmun"}.find(time.format[2]));
    return mix([&, is_short = layout_of(time.format).width == 4](std::int64_t row) {
      return unit * (is_short ? time.values<std::int32_t>()[row] : time.values<std::int64_t>()[row]);
    });
  }
  const array bytes = arrow::is_decimal(id) ? as(arrow::large_utf8()) : from_arrow(values);
  mix([&, starts = row_starts{bytes}](std::int64_t row) {
    const std::string_view text =
        bytes.buffers.back().text().substr(starts[row], starts[row + 1] - starts[row]);
    if (!arrow::is_decimal(id)) return hash_of(text);
    double number = 0;
    std::from_chars(text.begin(), text.end(), number);
    return std::bit_cast<std::uint64_t>(number);
  });
}

class arrow_relations final : public relational_kernels {
  array sort_order(const table& keys, const std::vector<bool>& is_descending) const override {
    arrow::FieldVector fields;
    arrow::ArrayVector columns;
    std::vector<compute::SortKey> order;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      fields.push_back(arrow::field(keys[i].name, columns.emplace_back(comparable(keys[i]))->type()));
      order.emplace_back(static_cast<int>(i),
                         is_descending[i] ? compute::SortOrder::Descending : compute::SortOrder::Ascending);
    }
    const compute::SortOptions options{std::move(order)};
    const auto rows = arrow::RecordBatch::Make(arrow::schema(fields), keys.front().length, columns);
    return from_arrow(cast_to(call("sort_indices", {rows}, &options), arrow::uint32()).make_array());
  }

  row_groups group(const table& keys) const override {
    if (keys.size() == 1 && has_small_dictionary(keys.front())) return groups_by_index(keys.front());
    std::vector<arrow::Datum> all(keys.size());
    std::ranges::transform(keys, all.begin(), cheapest_key);
    return hash_index{std::move(all)}.groups();
  }

  array reduce(reduction what, const array& values, const row_groups& groups) const override {
    return reduced(what, values, groups);
  }

  array merge(reduction what, const array& parts, const row_groups& groups) const override {
    return merged(what, parts, groups);
  }

  std::unique_ptr<key_index> index(const table& keys) const override {
    return std::make_unique<hash_index>(hash_index::canonical(keys));
  }

  std::vector<std::uint64_t> hashes(const table& keys) const override {
    std::vector<std::uint64_t> all(keys.front().length);
    for (const array& column : keys) {
      hash_rows(column, [&](const auto& hash_at) {
        for (std::int64_t row = 0; row < column.length; ++row)
          all[row] = mix_bits(all[row] + 1) + mix_bits(column.is_null(row) ? 0 : hash_at(row));
      });
    }
    return all;
  }

  array evaluate(std::span<const term> expression, const table& columns, std::int64_t rows) const override {
    return evaluated(expression, columns, rows);
  }
};

}  // namespace

const relational_kernels& the_relational_kernels() {
  static const arrow_relations kernels;
  return kernels;
}

}  // namespace troupe::detail::formats
