// Batches and their columns. What Python's own data should become is decided in troupe/data/_columns.py.

#include "arrays.hpp"
#include "batches/gather.hpp"
#include "bindings.hpp"
#include "troupe/data/interchange.hpp"
#include "troupe/detail/datasets/mapper.hpp"
#include "values.hpp"

namespace troupe::python {
namespace {

using data::any_column;
using detail::loose_value;

data::null_mask mask_of(const std::optional<std::vector<bool>>& nulls) {
  return nulls ? data::null_mask{*nulls} : data::null_mask{};
}

/// The core keeps it, and the caller may write to the array afterwards.
any_tensor copy_of(nb::handle array) {
  any_tensor elements = required_tensor(array);
  elements.mutable_bytes();
  return elements;
}

any_column text_column_of(const nb::list& rows) {
  data::text_column::builder text;
  std::vector<bool> is_null;
  for (const nb::handle row : rows) {
    is_null.push_back(row.is_none());
    if (row.is_none()) {
      text.push_back({});
    } else if (std::string_view valid; nb::try_cast(row, valid)) {
      text.push_back(valid);
    } else {
      text.push_back(bytes_in(call_method(row, "encode", "utf-8", "surrogateescape")).text());
    }
  }
  return {std::move(text).finish(), data::null_mask{is_null}};
}

any_column value_column_of(const nb::list& rows, const std::string& name) {
  std::vector<loose_value> encoded;
  encoded.reserve(rows.size());
  const auto role = [&] { return fmt::format("a value of the column '{}'", name); };
  for (const nb::handle row : rows) encoded.push_back({to_value(row, role, large_values::on_heap)});
  return data::value_column{std::move(encoded)};
}

/// What lies under the nulls too.
struct contents_of {
  nb::object operator()(const any_tensor& numbers) const {
    return is_writable ? writable_array(numbers) : read_only_array(numbers);
  }
  nb::object operator()(const data::text_column& text) const {
    nb::list rows;
    for (const std::string_view row : text)
      rows.append(nb::steal(PyUnicode_DecodeUTF8(row.data(), std::ssize(row), "surrogateescape")));
    return rows;
  }
  nb::object operator()(const data::list_column& lists) const {
    return nb::make_tuple(read_only_array(lists.offsets()), lists.used_items());
  }
  nb::object operator()(const data::value_column& whole) const {
    nb::list rows;
    for (const loose_value& row : detail::inside_of(whole)) rows.append(from_value(row.joined()));
    return rows;
  }

  bool is_writable;
};

nb::object validity_of(const any_column& column) {
  return column.nulls().may_have_any() ? memory_of(detail::inside_of(column.nulls())) : nb::none();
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

/// Arrow's PyCapsule interface.
nb::tuple export_batch(const data::batch& rows, nb::handle) {
  auto schema = std::make_unique<ArrowSchema>();
  auto array = std::make_unique<ArrowArray>();
  data::export_to_arrow(rows, schema.get(), array.get());
  return nb::make_tuple(capsule_of(std::move(schema), "arrow_schema"),
                        capsule_of(std::move(array), "arrow_array"));
}

}  // namespace

void bind_batches(nb::module_& core) {
  using namespace nb::literals;
  using nulls = const std::optional<std::vector<bool>>&;
  nb::class_<any_column>(core, "Column")
      .def_static(
          "numbers",
          [](nb::handle array, nulls is_null, bool copies) {
            return any_column{copies ? copy_of(array) : required_tensor(array), mask_of(is_null)};
          },
          "array"_a, "nulls"_a = nb::none(), "copies"_a = false)
      .def_static("text", &text_column_of)
      .def_static(
          "lists",
          [](nb::handle offsets, const any_column& items, nulls is_null) {
            return any_column{data::list_column{copy_of(offsets).as<std::int64_t>(), items},
                              mask_of(is_null)};
          },
          "offsets"_a, "items"_a, "nulls"_a = nb::none())
      .def_static("values", &value_column_of)
      .def_prop_ro("type", &any_column::type)
      .def_prop_ro("holds_numbers",
                   [](const any_column& self) { return std::holds_alternative<any_tensor>(self.values()); })
      .def("__len__", &any_column::rows)
      .def("validity", &validity_of)
      .def("contents", [](const any_column& self, bool is_writable) {
        return std::visit(contents_of{is_writable}, self.values());
      });

  nb::class_<data::batch>(core, "Batch")
      .def("__init__",
           [](data::batch* self, const nb::dict& columns) { new (self) data::batch{batch_of(columns)}; })
      .def("__len__", &data::batch::rows)
      .def_static("joined", &detail::datasets::concatenate)
      .def("columns", &columns_of)
      .def("where", &detail::datasets::rows_where)
      .def("__arrow_c_array__", &export_batch, "requested_schema"_a = nb::none());
}

}  // namespace troupe::python
