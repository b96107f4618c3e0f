#include "bridge.hpp"

#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/table.h>

#include "troupe/detail/formats/c_data.hpp"

namespace troupe::detail::formats {
namespace {

void copy_labels(const array& from, array& to) {
  to.name = from.name;
  to.metadata = from.metadata;
  to.flags = from.flags;
  for (std::size_t i = 0; i < to.children.size(); ++i) copy_labels(from.children.at(i), to.children[i]);
}

}  // namespace

void checked(const arrow::Status& status) {
  if (status.IsOutOfMemory()) throw std::bad_alloc{};
  if (!status.ok()) throw input_error{status.message()};
}

std::shared_ptr<arrow::Field> field_for(const array& column) {
  ArrowSchema type{};
  export_type(column, &type);
  return checked(arrow::ImportField(&type));
}

std::shared_ptr<arrow::Schema> schema_for(const table& columns) {
  arrow::FieldVector fields;
  for (const array& column : columns) fields.push_back(field_for(column));
  return arrow::schema(std::move(fields));
}

array_ptr to_arrow(const array& column) {
  const type_ptr type = field_for(column)->type();
  ArrowArray values{};
  export_values(column, &values);
  return checked(arrow::ImportArray(&values, type));
}

array from_arrow(const arrow::Field& field, const array_ptr& values) {
  ArrowSchema type{};
  ArrowArray exported{};
  checked(arrow::ExportField(field, &type));
  if (values) checked(arrow::ExportArray(*values, &exported));
  array column = imported(&type, values ? &exported : nullptr);
  // Any column may get nulls, as from an outer join.
  column.flags |= nullable_flag;
  return column;
}

array from_arrow(const array_ptr& values, const std::string& name) {
  return from_arrow(arrow::Field{name, values->type()}, values);
}

array from_arrow_like(const array& like, const array_ptr& values) {
  array column = from_arrow(values);
  copy_labels(like, column);
  return column;
}

table from_arrow(const arrow::Table& columns) {
  table all;
  for (int i = 0; i < columns.num_columns(); ++i) {
    const arrow::ArrayVector& chunks = columns.column(i)->chunks();
    all.push_back(from_arrow(*columns.field(i), chunks.empty()       ? nullptr
                                                : chunks.size() == 1 ? chunks.front()
                                                                     : checked(arrow::Concatenate(chunks))));
  }
  return all;
}

compute::ExecContext* one_thread() {
  static compute::ExecContext* const context = [] {
    auto* const made = new compute::ExecContext{};
    made->set_use_threads(false);
    return made;
  }();
  return context;
}

arrow::Datum call(const std::string& function, const std::vector<arrow::Datum>& arguments,
                  const compute::FunctionOptions* options) {
  return checked(compute::CallFunction(function, arguments, options, one_thread()));
}

arrow::Datum cast_to(const arrow::Datum& values, const type_ptr& type) {
  return checked(compute::Cast(values, compute::CastOptions::Safe(type), one_thread()));
}

}  // namespace troupe::detail::formats
