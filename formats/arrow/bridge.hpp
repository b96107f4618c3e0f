#pragma once

#include <arrow/array.h>
#include <arrow/compute/api.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "troupe/detail/formats/arrow_module.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::formats {

namespace compute = arrow::compute;
using array_ptr = std::shared_ptr<arrow::Array>;
using type_ptr = std::shared_ptr<arrow::DataType>;

/// Throws `input_error`, or `std::bad_alloc`.
void checked(const arrow::Status& status);

template <class T>
T checked(arrow::Result<T> result) {
  checked(result.status());
  return std::move(result).ValueUnsafe();
}

template <class Action>
auto about(std::string_view subject, const Action& action) {
  try {
    return action();
  } catch (const input_error& cause) {
    throw input_error{fmt::format("{}: {}", subject, cause.what())};
  }
}

std::shared_ptr<arrow::Field> field_for(const array& column);
std::shared_ptr<arrow::Schema> schema_for(const table& columns);
array_ptr to_arrow(const array& column);
array from_arrow(const arrow::Field& field, const array_ptr& values = nullptr);
array from_arrow(const array_ptr& values, const std::string& name = {});
/// Under the name, the flags and the metadata of `like`, which has the same type.
array from_arrow_like(const array& like, const array_ptr& values);
table from_arrow(const arrow::Table& columns);

/// Runs on the calling thread, since a task has reserved one CPU.
compute::ExecContext* one_thread();
arrow::Datum call(const std::string& function, const std::vector<arrow::Datum>& arguments,
                  const compute::FunctionOptions* options = nullptr);
/// Throws if a value would overflow or be cut.
arrow::Datum cast_to(const arrow::Datum& values, const type_ptr& type);
array_ptr decoded_values(array_ptr values);
/// Converts to a type that all of Arrow's kernels take. Throws if the type has no order.
array_ptr comparable(const array& column);

struct input_file {
  std::shared_ptr<arrow::io::RandomAccessFile> bytes;
  std::string version;  ///< Its path, size and time of change.
};

input_file open_input(const std::string& path);

table csv_columns(std::string_view text, const table& types);
table json_columns(std::string_view text, const table& types);
std::unique_ptr<columnar_file> open_parquet(const std::string& path);
std::unique_ptr<columnar_file> open_ipc(const std::string& path);
std::unique_ptr<columnar_writer> parquet_writer_for(const table& first, const columnar_style& style,
                                                    std::shared_ptr<arrow::io::OutputStream> out);
std::unique_ptr<columnar_writer> ipc_writer_for(const table& first, const columnar_style& style,
                                                std::shared_ptr<arrow::io::OutputStream> out);
array reduced(reduction what, const array& values, const row_groups& groups);
array merged(reduction what, const array& parts, const row_groups& groups);
array evaluated(std::span<const term> expression, const table& columns, std::int64_t rows);

const column_kernels& the_column_kernels();
const relational_kernels& the_relational_kernels();
const file_systems& the_file_systems();

}  // namespace troupe::detail::formats
