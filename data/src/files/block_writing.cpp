#include "files/block_writing.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/entropy.hpp"
#include "base/system.hpp"
#include "batches/ordering.hpp"
#include "batches/tables.hpp"
#include "troupe/cluster.hpp"
#include "troupe/detail/datasets/cells.hpp"
#include "troupe/detail/formats/json.hpp"
#include "troupe/detail/formats/locations.hpp"
#include "troupe/detail/formats/npy_header.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

constexpr std::string_view to_be_written = "be written";

data::batch only_column_for_npy(const data::batch& rows, const std::string& name) {
  if (name.empty() && rows.columns().size() != 1)
    throw input_error{fmt::format("write_npy needs the name of one column of {}", rows.schema())};
  return name.empty() ? rows : rows.select({name});
}

any_tensor npy_elements(const data::batch& rows, const std::string& name) {
  const data::named_column column = only_column_for_npy(rows, name).columns().front();
  if (has_nulls(column.values))
    throw input_error{fmt::format("column '{}' has nulls, which npy cannot hold", column.name)};
  std::optional<any_tensor> numbers = column.values.numbers();
  if (!numbers) wrong_type(column, "numbers");
  return std::move(*numbers);
}

buffer file_body(const data::batch& rows, const output_format& format) {
  if (format.kind == output_kind::npy) return packed(inside_of(npy_elements(rows, format.column)), format);
  const formats::table columns = table_in(rows, to_be_written);
  return packed(formats::buffer_of(format.kind == output_kind::csv ? csv_rows(columns, format.csv)
                                                                   : json_rows(columns)),
                format);
}

void write_whole_file(const data::batch& rows, const output_format& format, const formats::byte_sink& out) {
  if (!format.is_columnar()) {
    out(file_head(rows, rows.rows(), format).text());
    return out(file_body(rows, format).text());
  }
  const formats::table columns = table_in(rows, to_be_written);
  const auto writer = use_arrow().tables.writer(columns, format.columnar, out);
  writer->write(columns);
  writer->close();
}

/// Each attempt uses a unique name, so the program never commits the file of an unfinished attempt.
staged_file staged(const data::batch& rows, std::string partition, const write_rows& step) {
  if (is_cancelled()) throw cancelled_error{"the call was cancelled"};
  staged_file file{std::move(partition), formats::joined(step.staging, fmt::format("{:016x}", fresh_seed()))};
  const bool is_remote = formats::is_url(file.location);
  if (const descriptor local{
          is_remote ? -1 : ::open(file.location.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)}) {
    write_whole_file(rows, step.format, [&](std::string_view bytes) {
      write_all(local, bytes_of(bytes), "cannot write " + file.location);
    });
    return file;
  }
  std::string whole;
  write_whole_file(rows, step.format, [&](std::string_view bytes) { whole += bytes; });
  if (is_remote) {
    use_arrow().files.write(file.location, [unsent = std::string_view{whole}](std::span<char> room) mutable {
      const std::size_t count = unsent.copy(room.data(), room.size());
      unsent.remove_prefix(count);
      return count;
    });
  } else {
    file.bytes = formats::buffer_of(std::move(whole));
  }
  return file;
}

std::vector<staged_file> staged_by_partition(const data::batch& rows, const data::batch& stored,
                                             const write_rows& step) {
  const formats::row_groups groups = groups_of(rows, step.partition_cols);
  const group_members members{groups};
  std::vector<staged_file> files;
  for (std::int64_t group = 0; group < groups.count; ++group) {
    std::string partition;
    for (const std::string& key : step.partition_cols) {
      const data::any_column text{
          use_arrow().tables.as_text(inside_of(take(rows[key], members[group].first(1))))};
      partition += formats::partition_folder(
                       key, text.nulls()[0] ? std::nullopt : std::optional{text_in({key, text})[0]}) +
                   '/';
    }
    files.push_back(staged(take(stored, members[group]), std::move(partition), step));
  }
  return files;
}

}  // namespace

buffer packed(buffer bytes, const output_format& format) {
  return format.codec.empty() ? std::move(bytes) : use_arrow().files.packed(bytes.text(), format.codec);
}

buffer file_head(const data::batch& no_rows, std::int64_t rows, const output_format& format) {
  std::string head;
  if (format.kind == output_kind::csv) head = csv_header(table_in(no_rows, to_be_written), format.csv);
  if (format.kind == output_kind::npy)
    head =
        npy_header_for(no_rows.columns().empty() ? any_tensor{} : npy_elements(no_rows, format.column), rows);
  return packed(formats::buffer_of(std::move(head)), format);
}

written_rows written(const data::batch& rows, const write_rows& step) {
  std::vector<std::string> names = names_in(rows);
  std::erase_if(names,
                [&](const std::string& name) { return std::ranges::count(step.partition_cols, name) > 0; });
  if (names.empty()) throw input_error{"partition_cols leaves no column for the files"};
  data::batch stored = step.partition_cols.empty() ? rows : rows.select(names);
  if (step.format.kind == output_kind::npy) stored = only_column_for_npy(stored, step.format.column);
  written_rows result{unpacked(stored.slice(0, 0)), rows.rows()};
  if (rows.rows() == 0) return result;
  if (!step.staging.empty()) {
    result.files = step.partition_cols.empty() ? std::vector{staged(stored, {}, step)}
                                               : staged_by_partition(rows, stored, step);
  } else if (step.format.is_columnar()) {
    result.content = stored;
  } else {
    result.bytes = file_body(stored, step.format);
  }
  return result;
}

}  // namespace troupe::detail::datasets
