#include "troupe/detail/datasets/cells.hpp"

#include <fmt/format.h>

#include "batches/tables.hpp"
#include "data/batches/gather.hpp"
#include "troupe/detail/datasets/dtypes.hpp"
#include "troupe/detail/formats/type_names.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

/// It holds every integer and every floating-point number of a tensor exactly.
using exact = long double;
static_assert(std::numeric_limits<exact>::digits >= 64);

template <class To>
bool fits(exact number, bool was_fraction) {
  if (!std::isfinite(number)) return std::floating_point<To>;
  if (number < std::numeric_limits<To>::lowest() || number > std::numeric_limits<To>::max()) return false;
  return (was_fraction && std::floating_point<To>) || static_cast<To>(number) == number;
}

template <class To>
any_tensor convert(const data::named_column& column, const any_tensor& from) {
  const std::vector<exact> numbers =
      with_elements(from, [](auto all) { return std::vector<exact>(all.begin(), all.end()); });
  auto converted = tensor<To>::zeros(from.shape());
  const std::span<To> out = converted.mutable_values();
  const std::size_t per_row = elements_per_row(from);
  const data::null_mask nulls = column.values.nulls();
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (fits<To>(numbers[i], is_floating(from.type()))) {
      out[i] = static_cast<To>(numbers[i]);
    } else if (!nulls[i / per_row]) {
      const std::string shown = with_elements(from, [&](auto all) { return fmt::to_string(all[i]); });
      throw input_error{fmt::format("column '{}' holds {}, which {} cannot hold exactly", column.name, shown,
                                    name_of(dtype_of<To>))};
    }
  }
  return converted;
}

}  // namespace

void wrong_type(const data::named_column& column, std::string_view wanted) {
  throw input_error{fmt::format("column '{}' holds {}, not {}", column.name, column.values.type(), wanted)};
}

bool has_nulls(const data::any_column& column) {
  return column.nulls().may_have_any() && null_count(inside_of(column.plain())) > 0;
}

void require_no_nulls(const data::named_column& column) {
  if (has_nulls(column.values))
    throw input_error{fmt::format("column '{}' has nulls, so read it into a std::optional", column.name)};
}

const data::named_column& only_column(const data::batch& rows, std::string_view wanted_type) {
  if (rows.columns().size() == 1) return rows.columns().front();
  throw input_error{
      fmt::format("a row of {} is no {}: use a struct with a field for each column that you need",
                  rows.schema(), wanted_type)};
}

bool holds_whole_values(const data::batch& rows) {
  return rows.columns().size() == 1 && rows.columns().front().name == "value" &&
         rows.columns().front().values.whole_values();
}

any_tensor numbers_as(const data::named_column& column, dtype type, std::size_t per_row) {
  if (const formats::array& values = inside_of(column.values);
      values.format.starts_with("d:") && per_row == 1) {
    const formats::array wide =
        formats::typed(formats::format_of(is_floating(type) ? dtype::float64 : dtype::int64));
    return numbers_as({column.name, data::any_column{use_arrow().columns.cast(values, wide)}}, type, 1);
  }
  std::optional<any_tensor> found = column.values.numbers();
  if (!found || elements_per_row(*found) != per_row || (type == dtype::float16 && found->type() != type))
    wrong_type(column,
               per_row == 1 ? std::string{name_of(type)} : fmt::format("{}[{}]", name_of(type), per_row));
  if (found->type() == type) return std::move(*found);
  return with_elements(any_tensor{type},
                       [&]<class To>(std::span<const To>) { return convert<To>(column, *found); });
}

data::text_column text_in(const data::named_column& column) {
  const formats::array& values = inside_of(column.values.plain());
  if (std::string_view{"uUzZw"}.find(values.format.front()) == std::string_view::npos)
    wrong_type(column, "string");
  return data::text_column{values};
}

data::list_column lists_in(const data::named_column& column) {
  using enum formats::layout::kind;
  formats::array values = inside_of(column.values.plain());
  const auto [what, width] = formats::layout_of(values.format);
  if (values.format == "z" || values.format == "Z") {
    const buffer all = values.buffers.back();
    values.format = width == 4 ? "+l" : "+L";
    values.children = {inside_of(data::any_column{any_tensor{dtype::uint8, {all.size()}, all}})};
    values.buffers.pop_back();
  } else if (what != list && what != fixed_list) {
    wrong_type(column, "lists");
  }
  if (values.format == "+m") {
    values.children.front().children.at(0).name = "key";
    values.children.front().children.at(1).name = "value";
  }
  return data::list_column{data::any_column{std::move(values)}};
}

data::batch fields_in(const data::named_column& column) {
  const formats::array& records = inside_of(column.values.plain());
  if (records.format != "+s" || column.values.whole_values()) wrong_type(column, "structs");
  formats::table fields;
  for (std::size_t i = 0; i < records.children.size(); ++i) fields.push_back(field_of(records, i));
  return batch_from(std::move(fields));
}

data::any_column column_of_structs(const data::batch& fields) {
  return data::any_column{formats::record_of(table_in(fields, "be a field of a struct"), fields.rows())};
}

data::any_column column_of_maps(const data::list_column& entries) {
  formats::array maps = inside_of(data::any_column{entries});
  if (maps.format != "+l")
    throw input_error{"the maps of one block have over 2^31 entries: repartition the dataset"};
  maps.format = "+m";
  formats::array& pairs = maps.children.front();
  if (null_count(pairs) > 0 || null_count(pairs.children.at(0)) > 0)
    throw input_error{"the key of a map cannot be null"};
  pairs.name = "entries";
  pairs.flags = pairs.children[0].flags = 0;
  return data::any_column{std::move(maps)};
}

data::any_column without_nulls(const data::any_column& column) {
  if (!has_nulls(column)) return column;
  const data::null_mask nulls = column.nulls();
  std::vector<row_index> present;
  for (row_index row = 0, end = indexable(column.rows()); row < end; ++row) {
    if (!nulls[row]) present.push_back(row);
  }
  return take(column, present);
}

data::any_column spread_out(const data::any_column& present, const std::vector<bool>& is_null) {
  if (std::cmp_equal(present.rows(), is_null.size())) return present;
  std::vector<row_index> positions(is_null.size());
  for (row_index row = 0, next = 0; row < positions.size(); ++row)
    positions[row] = is_null[row] ? no_row : next++;
  return take_or_null(present, positions);
}

}  // namespace troupe::detail::datasets
