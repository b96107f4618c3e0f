// Batches and their columns. What Python's own data should become is decided in troupe/data/_columns.py.

#include "arrays.hpp"
#include "bindings.hpp"
#include "data/batches/gather.hpp"
#include "data/batches/unify.hpp"
#include "troupe/data/expression.hpp"
#include "troupe/data/interchange.hpp"
#include "troupe/detail/datasets/mapper.hpp"
#include "troupe/detail/formats/type_names.hpp"
#include "values.hpp"

namespace troupe::python {
namespace {

using data::any_column;
using detail::zero_copy_value;
namespace cells = detail::datasets;

std::vector<bool> truths_in(nb::handle array) {
  const tensor<bool> truths = required_tensor(array).as<bool>();
  std::vector<bool> copied(truths.begin(), truths.end());
  return copied;
}

/// Copies, since the core keeps the tensor and the caller may write to the array afterwards.
any_tensor copy_of(nb::handle array) {
  any_tensor elements = required_tensor(array);
  elements.mutable_bytes();
  return elements;
}

any_column text_column_of(const nb::list& rows, bool is_binary) {
  data::text_column::builder text;
  std::vector<bool> is_null;
  for (const nb::handle row : rows) {
    is_null.push_back(row.is_none());
    if (row.is_none()) {
      text.push_back({});
    } else if (is_binary) {
      text.push_back(bytes_in(row).text());
    } else if (std::string_view valid; nb::try_cast(row, valid)) {
      text.push_back(valid);
    } else {
      text.push_back(bytes_in(call_method(row, "encode", "utf-8", "surrogateescape")).text());
    }
  }
  return {std::move(text).finish(is_binary), data::null_mask{is_null}};
}

any_column value_column_of(const nb::list& rows, const std::string& name) {
  std::vector<zero_copy_value> encoded;
  std::vector<bool> is_null;
  encoded.reserve(rows.size());
  const auto role = [&] { return fmt::format("a value of the column '{}'", name); };
  for (const nb::handle row : rows) {
    encoded.push_back({to_value(row, role, large_values::on_heap)});
    is_null.push_back(row.is_none());
  }
  return {data::value_column{std::move(encoded)}, data::null_mask{is_null}};
}

any_column tensor_column_of(const nb::list& arrays, bool is_ragged) {
  std::vector<any_tensor> rows;
  for (const nb::handle array : arrays) rows.push_back(required_tensor(array));
  return is_ragged ? cells::column_of_ragged(rows, rows.at(0).type(), rows.at(0).shape().size())
                   : cells::column_of_tensors(rows);
}

/// How its cells become Python's. Those of the kind `other` are left to pyarrow.
std::string_view kind_of(const any_column& column) {
  if (column.whole_values()) return "values";
  const detail::formats::array& values = detail::inside_of(column.plain());
  if (column.numbers()) return "numbers";
  if (is_ragged(values)) return "tensors";
  if (!extension_of(values).first.empty()) return "other";
  if (is_text(values)) return "text";
  const std::string& format = values.format;
  if (format == "z" || format == "Z" || format.starts_with("w:")) return "bytes";
  if (format == "+l" || format == "+L" || format.starts_with("+w:")) return "list";
  return format == "+m" ? "map" : format == "+s" ? "struct" : format == "n" ? "null" : "other";
}

nb::object list_of_text(const data::text_column& text, bool is_binary) {
  nb::list rows;
  for (const std::string_view row : text) {
    rows.append(nb::steal(is_binary ? PyBytes_FromStringAndSize(row.data(), std::ssize(row))
                                    : PyUnicode_DecodeUTF8(row.data(), std::ssize(row), "surrogateescape")));
  }
  return rows;
}

nb::object starts_and_items(const data::list_column& lists) {
  std::vector<std::int64_t> starts(lists.size() + 1);
  for (std::size_t row = 0; row < starts.size(); ++row) starts[row] = lists.start(row);
  return nb::make_tuple(starts, any_column{lists.items()});
}

/// Includes the values stored under nulls, except for tensors of varying shape.
nb::object contents_of(const any_column& column, bool is_writable) {
  const std::string_view kind = kind_of(column);
  const data::named_column named{{}, column};
  const auto array_of = [&](const any_tensor& numbers) {
    return is_writable ? writable_array(numbers) : read_only_array(numbers);
  };
  if (kind == "numbers") return array_of(*column.numbers());
  if (kind == "text" || kind == "bytes") return list_of_text(cells::text_in(named), kind == "bytes");
  if (kind == "list" || kind == "map") return starts_and_items(cells::lists_in(named));
  if (kind == "struct") return nb::cast(cells::fields_in(named));
  nb::list rows;
  if (kind == "tensors") {
    for (const any_tensor& row : cells::tensors_in({{}, cells::without_nulls(column)}))
      rows.append(array_of(row));
  } else if (kind == "values") {
    for (const zero_copy_value& row : detail::inside_of(*column.whole_values()))
      rows.append(from_value(row.joined()));
  }
  return rows;
}

nb::object nulls_of(const any_column& column) {
  if (!cells::has_nulls(column)) return nb::none();
  auto is_null = tensor<bool>::uninitialized({column.rows()});
  const data::null_mask nulls = column.nulls();
  for (std::size_t row = 0; bool& each : is_null.mutable_values()) each = nulls[row++];
  return read_only_array(is_null);
}

data::batch batch_of(const nb::dict& columns) {
  std::vector<data::named_column> all;
  all.reserve(columns.size());
  for (const auto& [name, column] : columns)
    all.push_back({nb::cast<std::string>(name), nb::cast<any_column>(column)});
  return data::batch(std::move(all));
}

nb::dict columns_of(const data::batch& rows) {
  nb::dict all;
  for (const auto& [name, values] : rows.columns())
    all[to_python(name)] = nb::cast(values, nb::rv_policy::copy);
  return all;
}

template <class Exported>
nb::capsule capsule_of(std::unique_ptr<Exported> exported, const char* name) {
  return {exported.release(), name, [](void* address) noexcept {
            const std::unique_ptr<Exported> owned{static_cast<Exported*>(address)};
            if (owned->release) owned->release(owned.get());
          }};
}

nb::tuple export_batch(const data::batch& rows, nb::handle) {
  auto schema = std::make_unique<ArrowSchema>();
  auto array = std::make_unique<ArrowArray>();
  data::export_to_arrow(rows, schema.get(), array.get());
  return nb::make_tuple(capsule_of(std::move(schema), "arrow_schema"),
                        capsule_of(std::move(array), "arrow_array"));
}

data::batch import_batch(const nb::capsule& schema, const nb::capsule& array) {
  return data::import_from_arrow(static_cast<ArrowSchema*>(schema.data("arrow_schema")),
                                 static_cast<ArrowArray*>(array.data("arrow_array")));
}

void bind_columns(nb::module_& core) {
  using namespace nb::literals;
  using column = const any_column&;
  nb::class_<any_column>(core, "Column")
      .def_static(
          "numbers",
          [](nb::handle array, bool copies) {
            return any_column{copies ? copy_of(array) : required_tensor(array)};
          },
          "array"_a, "copies"_a = false)
      .def_static("text", &text_column_of)
      .def_static("lists",
                  [](const std::vector<std::int64_t>& starts, column items, bool is_map) {
                    const data::list_column lists{tensor<std::int64_t>::from(starts), items};
                    return is_map ? cells::column_of_maps(lists) : any_column{lists};
                  })
      .def_static("structs", &cells::column_of_structs)
      .def_static("tensors", &tensor_column_of)
      .def_static("values", &value_column_of)
      .def_static("nulls",
                  [](std::int64_t rows) { return any_column{sliced(detail::formats::typed("n"), 0, rows)}; })
      .def_prop_ro("type", &any_column::type)
      .def_prop_ro("kind", &kind_of)
      .def("__len__", &any_column::rows)
      .def("is_null", &nulls_of)
      .def("contents", &contents_of)
      .def("plain", [](column self) { return any_column{self.plain()}; })
      .def("masked",
           [](column self, nb::handle is_null) {
             return any_column{self, data::null_mask{truths_in(is_null)}};
           })
      .def("spread_out", &cells::spread_out)
      .def("retyped", &cells::retyped);
}

void bind_expressions(nb::module_& core) {
  using data::expression;
  nb::class_<expression>(core, "Expression")
      .def_static("column", &data::col)
      .def_static("constant", &expression::constant_of)
      .def_static("call", &data::call)
      .def("is_in", [](const expression& self, const any_column& values) { return self.is_in(values); })
      .def("cast", &expression::cast)
      .def("matches", &expression::matches)
      .def("__str__", &expression::text);
}

}  // namespace

void bind_batches(nb::module_& core) {
  using namespace nb::literals;
  using cells::map_frame;
  bind_columns(core);
  bind_expressions(core);
  nb::class_<data::batch>(core, "Batch")
      .def("__init__",
           [](data::batch* self, const nb::dict& columns) { new (self) data::batch{batch_of(columns)}; })
      .def("__len__", &data::batch::rows)
      .def_static("joined", &cells::concatenate)
      .def_static("from_capsules", &import_batch)
      .def("columns", &columns_of)
      .def("slice", &data::batch::slice)
      .def("where", &cells::rows_where)
      .def("__arrow_c_array__", &export_batch, "requested_schema"_a = nb::none());
  nb::class_<map_frame>(core, "MapFrame")
      .def_prop_ro(
          "context",
          [](const map_frame& self) { return nb::make_tuple(self.context.seed, self.context.epoch); })
      .def_ro("batch_size", &map_frame::batch_size)
      .def_ro("skips_errors", &map_frame::skips_errors)
      .def_rw("row", &map_frame::row)
      .def("skip", [](map_frame& self, std::int64_t row, std::string error) {
        self.skipped.push_back({row, std::move(error)});
      });
}

}  // namespace troupe::python
