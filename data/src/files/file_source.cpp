#include <fmt/format.h>
#include <oneapi/tbb/parallel_for.h>

#include "batches/interval.hpp"
#include "batches/tables.hpp"
#include "data/batches/unify.hpp"
#include "files/npy.hpp"
#include "troupe/detail/datasets/dtypes.hpp"
#include "troupe/detail/formats/locations.hpp"
#include "troupe/detail/formats/text_file.hpp"
#include "troupe/detail/formats/type_names.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

template <class Action>
auto for_file(const std::string& file, const Action& action) try {
  return action();
} catch (const input_error& cause) {
  throw input_error{fmt::format("{}: {}", formats::without_query(file), cause.what())};
}

/// Files may lack columns or have narrower types, as happens when a table's schema evolves.
void read_footers(file_source& source, columnar_format& format, const data::column_types& types,
                  const std::vector<std::string>& columns) {
  std::vector<formats::table> found(source.files.size());
  source.parts.resize(found.size());
  tbb::parallel_for(tbb::blocked_range<std::size_t>{0, found.size(), 16}, [&](const auto& some) {
    for (std::size_t index = some.begin(); index < some.end(); ++index) {
      for_file(source.files[index].path, [&] {
        const auto file = use_arrow().tables.open(source.files[index].path, format.kind);
        found[index] = file->types();
        source.parts[index] = file->parts();
      });
    }
  });
  data::batch all;
  for (std::size_t index = 0; index < found.size(); ++index) {
    std::erase_if(found[index], [&](const formats::array& each) {
      return !columns.empty() && std::ranges::count(columns, each.name) == 0;
    });
    for (formats::array& each : found[index]) {
      if (const auto type = types.find(each.name); type != types.end())
        each = named(formats::type_named(type->second), each.name);
    }
    all = for_file(source.files[index].path, [&] { return common_columns(all, batch_from(found[index])); });
  }
  format.columns = table_in(all, "be read");
  if (format.kind != formats::columnar::parquet) return;
  source.rows = 0;
  for (const std::vector<std::int64_t>& groups : source.parts) {
    for (const std::int64_t rows : groups) *source.rows += rows;
  }
}

void read_headers(file_source& source, npy_format& format) {
  source.blocks = source.rows = 0;
  for (const formats::file_entry& file : source.files) {
    const auto [bytes, is_plain] = open_unpacked(file.path);
    const npy_header header = read_npy_header(*bytes);
    if (&file == &source.files.front()) format.no_rows = header.no_rows;
    require_alike(header, format.no_rows, formats::without_query(file.path));
    const std::uint64_t size = header.size + header.rows * bytes_per_row(header.no_rows);
    if (is_plain && file.size < size)
      bytes->fail(fmt::format("it is truncated: it has {} bytes, and its shape needs {}", file.size, size));
    *source.blocks += divide_up(header.rows, rows_per_block(header.no_rows, source.block_bytes));
    // Only reading tells whether a compressed file has all the rows that its header declares.
    if (!is_plain) source.rows.reset();
    if (source.rows) *source.rows += header.rows;
  }
}

void add_partitions(file_source& source, const data::column_types& types) {
  data::batch& all = source.wanted.no_rows;
  for (const formats::file_entry& file : source.files) {
    for (const auto& [key, text] : formats::partitions_in(file.path)) {
      if (find_column(all, key)) continue;
      const formats::array type =
          types.contains(key) ? formats::type_named(types.at(key)) : formats::typed("u");
      source.partitions.push_back(named(type, key));
      all = all.with(key, data::any_column{type});
    }
  }
}

void require_column(const file_source& source, const std::string& name) {
  if (find_column(source.wanted.no_rows, name)) return;
  throw input_error{fmt::format("the files have no column '{}', only {}", name,
                                fmt::join(names_in(source.wanted.no_rows), ", "))};
}

/// One column stays even if none is wanted, so that the rows can be counted.
template <class Column, class Name>
void keep_only(std::vector<Column>& all, const std::vector<std::string>& wanted, const Name& name_of) {
  const auto is_other = [&](const Column& each) {
    return std::ranges::count(wanted, std::invoke(name_of, each)) == 0;
  };
  if (std::ranges::all_of(all, is_other)) {
    all.resize(std::min<std::size_t>(all.size(), 1));
  } else {
    std::erase_if(all, is_other);
  }
}

}  // namespace

bool is_table(const file_source& source) {
  const file_format& format = source.format;
  return std::holds_alternative<formats::csv_format>(format) ||
         std::holds_alternative<formats::json_format>(format) ||
         std::holds_alternative<columnar_format>(format);
}

file_source narrowed(file_source source, const std::vector<std::string>& columns) {
  if (source.wanted.no_rows.columns().empty()) return source;
  for (const std::string& name : columns) require_column(source, name);
  source.wanted.no_rows = source.wanted.no_rows.select(columns);
  std::erase_if(source.partitions,
                [&](const formats::array& each) { return std::ranges::count(columns, each.name) == 0; });
  if (auto* const csv = std::get_if<formats::csv_format>(&source.format)) {
    keep_only(csv->columns, columns, [](const formats::csv_column& each) { return each.type.name; });
    csv->has_others = true;
  } else if (auto* const json = std::get_if<formats::json_format>(&source.format)) {
    keep_only(json->columns, columns, &formats::array::name);
    json->has_others = true;
  } else {
    keep_only(std::get<columnar_format>(source.format).columns, columns, &formats::array::name);
  }
  return source;
}

data::batch constants_of(const std::string& file, const formats::table& partitions) {
  if (partitions.empty()) return {};
  std::map<std::string, std::optional<std::string>> texts;
  for (auto& [key, text] : formats::partitions_in(file)) texts[key] = std::move(text);
  std::vector<data::named_column> row;
  for (const formats::array& type : partitions)
    row.push_back({type.name, data::column_of(std::vector(1, texts[type.name]))});
  return for_file(file, [&] { return conformed(data::batch(std::move(row)), batch_from(partitions)); });
}

file_source source_of(std::vector<formats::file_entry> files, file_format format, std::int64_t block_bytes,
                      const data::column_types& types, const std::vector<std::string>& columns) {
  file_source source{std::move(files), std::move(format), block_bytes};
  for (const formats::file_entry& file : source.files) source.bytes += file.size;
  if (auto* const columnar = std::get_if<columnar_format>(&source.format))
    read_footers(source, *columnar, types, columns);
  if (auto* const array = std::get_if<npy_format>(&source.format)) read_headers(source, *array);
  if (std::holds_alternative<binary_format>(source.format)) source.rows = std::ssize(source.files);
  if (!source.blocks) source.blocks = blocks_in(source);
  source.wanted.no_rows = no_rows_of(source.format);
  if (!is_table(source)) return source;

  add_partitions(source, types);
  for (const auto& [name, type] : types) {
    if (columns.empty() && !source.wanted.no_rows.columns().empty()) require_column(source, name);
  }
  return columns.empty() ? source : narrowed(std::move(source), columns);
}

}  // namespace troupe::detail::datasets
