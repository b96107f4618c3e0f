#include "tables/table_files.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>

#include "troupe/detail/formats/csv.hpp"
#include "troupe/detail/formats/csv_records.hpp"
#include "troupe/detail/formats/locations.hpp"
#include "troupe/detail/formats/text_file.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

namespace formats = detail::formats;

constexpr std::size_t csv_piece_bytes = std::size_t{8} << 20;

std::optional<formats::columnar> columnar_kind(const std::string& file) {
  const std::string extension = formats::ending_of(file).extension;
  if (extension == "parquet" || extension == "pq") return formats::columnar::parquet;
  if (extension == "arrow" || extension == "feather" || extension == "ipc") return formats::columnar::ipc;
  return std::nullopt;
}

data::batch batch_of(formats::table columns) {
  std::vector<data::named_column> named;
  for (formats::array& each : columns) named.push_back({each.name, data::any_column{std::move(each)}});
  return data::batch(std::move(named));
}

/// pandas saves a frame's index as its last columns, and says so.
void put_index_first(std::vector<std::string>& names, const std::string& pandas_metadata) {
  simdjson::dom::parser parser;
  simdjson::dom::array levels;
  if (parser.parse(pandas_metadata)["index_columns"].get(levels) != simdjson::SUCCESS) return;
  std::ranges::stable_partition(names, [&](const std::string& name) {
    for (const simdjson::dom::element level : levels) {
      if (level.is_string() && std::string_view{level} == name) return true;
    }
    return false;
  });
}

void read_columnar(const std::string& path, formats::columnar kind,
                   detail::function_ref<void(const data::batch&)> add) {
  const auto naming_the_file = [&](const auto& read) {
    try {
      return read();
    } catch (const input_error& cause) {
      throw input_error{fmt::format("{}: {}", formats::without_query(path), cause.what())};
    }
  };
  const auto file = naming_the_file([&] { return formats::use_arrow().tables.open(path, kind); });
  std::vector<std::string> names;
  for (const formats::array& each : naming_the_file([&] { return file->types(); }))
    names.push_back(each.name);
  put_index_first(names, file->metadata("pandas"));
  const auto parts = static_cast<int>(naming_the_file([&] { return file->parts(); }).size());
  for (int part = 0; part < parts; ++part)
    add(naming_the_file([&] { return batch_of(file->read(part, names, false)).select(names); }));
}

formats::csv_format surveyed(const std::vector<formats::file_entry>& files) try {
  return survey_csv(files, {}, {}, {});
} catch (const input_error& cause) {
  if (std::string_view{cause.what()}.find("option") == std::string_view::npos) throw;
  throw input_error{
      fmt::format("{}. Give that to `read_csv`, and its dataset in place of the path", cause.what())};
}

void read_csv_file(const std::string& path, formats::csv_format format,
                   detail::function_ref<void(const data::batch&)> add) {
  format.layout = layout_of_file(path, format);
  const std::unique_ptr<detail::byte_stream> bytes = detail::open_text(path).bytes;
  std::uint64_t offset = format.layout.first_row;
  bytes->skip(offset);
  while (const std::size_t size = detail::size_of_rows(*bytes, csv_piece_bytes, format.layout.separator)) {
    const std::string_view text = bytes->peek().substr(0, size);
    data::batch rows;
    detail::parse_located(path, std::exchange(offset, offset + size), text, [&] {
      detail::require_utf8(text);
      rows = batch_of(parse_csv(text, format));
    });
    bytes->consume(size);
    add(rows);
  }
}

}  // namespace

bool is_columnar(const std::string& file) {
  return columnar_kind(file).has_value();
}

void read_table_files(const std::filesystem::path& path, detail::function_ref<void(const std::string&)> begin,
                      detail::function_ref<void(const data::batch&)> add) {
  const auto files = formats::list_files({path}, {"parquet", "pq", "arrow", "feather", "ipc"});
  std::optional<formats::csv_format> csv;
  for (const formats::file_entry& each : files) {
    const bool has_partitions = formats::partitions_in(each.path).size() >
                                formats::partitions_in(formats::located(path / "_")).size();
    if (has_partitions || formats::ending_of(each.path).extension.ends_with("json") ||
        each.path.ends_with(".jsonl")) {
      throw input_error{fmt::format("{}: {} are read only as a dataset; give one in place of the path",
                                    formats::without_query(each.path),
                                    has_partitions ? "folders named KEY=VALUE" : "JSON files")};
    }
    begin(formats::without_query(each.path));
    if (const auto kind = columnar_kind(each.path)) {
      read_columnar(each.path, *kind, add);
    } else {
      if (!csv) csv = surveyed(files);
      read_csv_file(each.path, *csv, add);
    }
  }
}

}  // namespace troupe::graph::internal
