#include "data/batches/unify.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "batches/tables.hpp"
#include "data/batches/gather.hpp"
#include "troupe/detail/datasets/cells.hpp"
#include "troupe/detail/datasets/dtypes.hpp"
#include "troupe/detail/datasets/mapper.hpp"
#include "troupe/detail/formats/type_names.hpp"

namespace troupe::detail::datasets {
namespace {

using data::any_column;

bool are_alike(const any_column& a, const any_column& b) {
  return (a.whole_values() == nullptr) == (b.whole_values() == nullptr) &&
         same_type(inside_of(a), inside_of(b));
}

bool is_all_null(const any_column& column) {
  const formats::array& values = inside_of(column);
  return values.format == "n" ||
         (values.length > 0 && values.is_null(0) && null_count(values) == values.length);
}

/// The type of the elements and the number of dimensions, if the rows are tensors.
std::optional<std::pair<dtype, std::size_t>> tensor_kind(const formats::array& column) {
  if (is_ragged(column)) {
    const std::optional<dtype> element = dtype_in(column.children.at(0).children.at(0));
    return element ? std::optional{std::pair<dtype, std::size_t>{
                         *element, formats::layout_of(column.children.at(1).format).width}}
                   : std::nullopt;
  }
  const auto type = tensor_type_of(column);
  return type && !type->row_shape.empty() ? std::optional{std::pair{type->element, type->row_shape.size()}}
                                          : std::nullopt;
}

any_column common_type(const std::string& name, const any_column& a, const any_column& b) {
  if (are_alike(a, b) || is_all_null(b)) return inside_of(a).format == "n" ? b : a;
  if (is_all_null(a) || b.whole_values()) return b;
  if (a.whole_values()) return a;
  const formats::array& first = inside_of(a);
  const formats::array& second = inside_of(b);
  if (const auto kind = tensor_kind(first); kind && tensor_kind(second)) {
    const bool has_one_shape = !is_ragged(first) && !is_ragged(second) &&
                               tensor_type_of(first)->row_shape == tensor_type_of(second)->row_shape;
    if (!has_one_shape)
      return kind == tensor_kind(second) ? column_of_ragged({}, kind->first, kind->second)
                                         : any_column{data::value_column{}};
  }
  if (std::optional<formats::array> common = use_arrow().columns.common_type(first, second))
    return any_column{std::move(*common)};
  throw input_error{fmt::format("column '{}' holds {} in some rows and {} in others, and no type holds both",
                                name, a.type(), b.type())};
}

void write_cell(writer out, const data::named_column& column, std::int64_t row) {
  const data::named_column cell{column.name, column.values.plain().slice(row, row + 1)};
  const formats::array& values = inside_of(cell.values);
  if (cell.values.nulls()[0]) return;
  if (is_text(values)) return out.text(text_in(cell)[0]);
  if (tensor_kind(values)) return out.tensor(tensors_in(cell).front());
  if (dtype_in(values))
    return with_elements(*cell.values.numbers(), [&](auto one) { write_scalar(out, one[0]); });
  if (values.format == "z" || values.format == "Z")
    return out.bytes(buffer::copy_of(bytes_of(text_in(cell)[0])));
  if (values.format == "+s") {
    const data::batch fields = fields_in(cell);
    list_writer pairs = out.map(fields.columns().size());
    for (std::size_t slot = 0; const data::named_column& field : fields.columns()) {
      pairs[slot++].text(field.name);
      write_cell(pairs[slot++], field, 0);
    }
  } else if (values.format == "+l" || values.format == "+L") {
    const data::named_column items{column.name, lists_in(cell).items()};
    list_writer slots = out.list(items.values.rows());
    for (std::int64_t index = 0; index < items.values.rows(); ++index) write_cell(slots[index], items, index);
  } else {
    throw input_error{fmt::format("no whole value holds {}", cell.values.type())};
  }
}

any_column converted_to(const data::named_column& column, const any_column& type) {
  const any_column& values = column.values;
  if (is_all_null(values)) return take_or_null(type.slice(0, 0), std::vector(values.rows(), no_row));
  if (type.whole_values()) {
    std::vector<zero_copy_value> cells(values.rows());
    for (std::int64_t row = 0; row < values.rows(); ++row)
      cells[row] = encode_zero_copy_with([&](writer out) { write_cell(out.copying(), column, row); });
    return {data::value_column{std::move(cells)}, values.nulls()};
  }
  if (!is_ragged(inside_of(type)) || is_ragged(inside_of(values)))
    return any_column{use_arrow().columns.cast(inside_of(values), type_of(inside_of(type)))};
  const auto [element, dimensions] = tensor_kind(inside_of(type)).value();
  return {column_of_ragged(tensors_in(column), element, dimensions), values.nulls()};
}

/// Types of one family give cells that look alike in Python.
std::string family_of(const formats::array& type) {
  const std::string& format = type.format;
  if (!type.dictionary.empty()) return family_of(type.dictionary.front());
  if (format == "+r") return family_of(type.children.back());
  if (const std::optional<dtype> number = dtype_in(type))
    return number == dtype::boolean ? "truth" : is_floating(*number) ? "real" : "integer";
  if (format == "u" || format == "U" || format == "vu") return "text";
  if (format == "z" || format == "Z" || format == "vz" || format.starts_with("w:")) return "bytes";
  if (format.starts_with("ts")) return "ts" + format.substr(4);
  if (format.front() != '+') return format.substr(0, 2);
  std::string family = format == "+s" ? "struct" : "list";
  for (const formats::array& child : (format == "+m" ? type.children.front() : type).children)
    family += fmt::format(" {}:{}", format == "+s" ? child.name : "", type_name_of(child));
  return format == "+m" ? "map" + family : family;
}

}  // namespace

bool have_same_columns(const data::batch& a, const data::batch& b) {
  return std::ranges::equal(a.columns(), b.columns(),
                            [](const data::named_column& x, const data::named_column& y) {
                              return x.name == y.name && are_alike(x.values, y.values);
                            });
}

namespace {

/// A column that is all null stays so, and takes the type of any that follows.
std::vector<data::named_column> common_models(std::span<const data::batch> parts) {
  std::vector<data::named_column> models;
  std::unordered_map<std::string, std::size_t> places;
  for (const data::batch& part : parts) {
    for (const auto& [name, values] : part.columns()) {
      const auto [place, is_new] = places.try_emplace(name, models.size());
      if (is_new) models.push_back({name, values});
      any_column& model = models[place->second].values;
      model = are_alike(model, values) && is_all_null(model) ? values : common_type(name, model, values);
    }
  }
  for (data::named_column& model : models) model.values = model.values.slice(0, 0);
  return models;
}

}  // namespace

data::batch common_columns(const data::batch& a, const data::batch& b) {
  return data::batch(common_models(std::array{a, b}));
}

data::batch conformed(const data::batch& rows, const data::batch& model) {
  if (have_same_columns(rows, model)) return rows;
  std::unordered_map<std::string_view, const any_column*> own;
  for (const data::named_column& column : rows.columns()) own.emplace(column.name, &column.values);
  const any_column absent{sliced(formats::typed("n"), 0, rows.rows())};
  std::vector<data::named_column> columns = model.columns();
  for (auto& [name, type] : columns) {
    const any_column& values = own.contains(name) ? *own[name] : absent;
    try {
      type = are_alike(values, type) ? values : converted_to({name, values}, type);
    } catch (const input_error& cause) {
      throw input_error{fmt::format("column '{}' holds {} in some rows, which do not fit its type {}: {}",
                                    name, values.type(), type.type(), cause.what())};
    }
  }
  return data::batch(std::move(columns));
}

void unify(std::span<data::batch> parts) {
  if (std::ranges::all_of(parts,
                          [&](const data::batch& each) { return have_same_columns(each, parts.front()); }))
    return;
  const data::batch model(common_models(parts));
  for (data::batch& part : parts) part = conformed(part, model);
}

any_column retyped(const any_column& made, const any_column& like) {
  if (are_alike(made, like) || made.whole_values() || like.whole_values()) return made;
  const auto own = tensor_type_of(inside_of(made));
  if (const auto type = tensor_type_of(inside_of(like)); own && type && !own->row_shape.empty()) {
    const std::optional<any_tensor> all = made.numbers();
    if (!all || own->row_shape != type->row_shape || own->element != type->element) return made;
    // Arrow's extension for tensors has one level of lists.
    const any_column flat{
        inside_of(like).metadata.empty() ? *all : all->reshape({made.rows(), elements_per_row(*all)}),
        made.nulls()};
    return any_column{use_arrow().columns.cast(inside_of(flat), type_of(inside_of(like)))};
  }
  if (inside_of(made).format != "n" && family_of(inside_of(made)) != family_of(inside_of(like))) return made;
  try {
    return any_column{use_arrow().columns.cast(inside_of(made), sliced(inside_of(like), 0, 0))};
  } catch (const input_error&) {
    return made;  // The function has given a value that only the wider type holds.
  }
}

data::batch with_types_of(const data::batch& given, const data::batch& made) {
  std::vector<data::named_column> columns = made.columns();
  for (auto& [name, values] : columns) {
    const any_column* const like = find_column(given, name);
    formats::array own = inside_of(values);
    // A C++ type says how wide a number is and the unit of a time, but has no zone, precision or encoding.
    if (!like || (dtype_in(own) && values.type() != like->plain().type())) continue;
    if (const std::string& format = inside_of(*like).format; own.format.starts_with("ts")) {
      if (own.format.size() > 4 && format.starts_with(own.format.substr(0, 4))) own.format = format;
      values = any_column{std::move(own)};
    } else if (!own.format.starts_with("tD")) {
      values = retyped(values, *like);
    }
  }
  return data::batch(std::move(columns));
}

}  // namespace troupe::detail::datasets
