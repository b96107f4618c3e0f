#include <fmt/format.h>

#include "batches/tables.hpp"
#include "files/file_writer.hpp"
#include "files/folder_writer.hpp"
#include "plans/outline.hpp"
#include "troupe/detail/formats/locations.hpp"

namespace troupe::data {

using namespace detail::datasets;
namespace formats = detail::formats;

namespace {

struct format_names {
  const char* writer;
  std::vector<std::string> extensions;  ///< The first is for the files of a folder.
};

const format_names& names_for(output_kind kind) {
  static const std::array<format_names, 5> all{{{"write_csv", {"csv", "tsv", "txt"}},
                                                {"write_jsonl", {"json", "jsonl", "ndjson", "txt"}},
                                                {"write_npy", {"npy"}},
                                                {"write_parquet", {"parquet", "pq"}},
                                                {"write_arrow", {"arrow", "feather", "ipc"}}}};
  return all.at(static_cast<std::size_t>(kind));
}

bool is_extension_of(output_kind kind, const std::string& extension) {
  return std::ranges::count(names_for(kind).extensions, extension) > 0;
}

/// Says whether the location is one file.
bool is_single_file(const std::string& location, output_kind kind, formats::entry_kind existing) {
  const formats::file_ending ending = formats::ending_of(location);
  const std::string shown = formats::without_query(location);
  if (existing == formats::entry_kind::folder || shown.ends_with('/')) return false;
  if (is_extension_of(kind, ending.extension) || (ending.extension.empty() && !ending.codec.empty()))
    return true;
  const std::array kinds{output_kind::csv, output_kind::json, output_kind::npy, output_kind::parquet,
                         output_kind::arrow};
  const bool is_of_another = ending.extension == "xlsx" || std::ranges::any_of(kinds, [&](output_kind each) {
                               return is_extension_of(each, ending.extension);
                             });
  if (!is_of_another && existing == formats::entry_kind::absent) return false;
  throw input_error{fmt::format(
      "cannot write {}: {}. The name of a file of this format ends in .{}, and any other path is a folder",
      shown, is_of_another ? "its extension is that of another format" : "it is a file",
      fmt::join(names_for(kind).extensions, " or ."))};
}

/// Returns the extension that files get for it.
std::string choose_compression(output_format& format, const output_options& options,
                               const std::string* file) {
  static const std::map<std::string, std::string> extensions{
      {"", ""}, {"gzip", ".gz"}, {"bz2", ".bz2"}, {"zstd", ".zst"}, {"lz4", ".lz4"}};
  const std::string named = file ? formats::ending_of(*file).codec : "";
  if (format.is_columnar()) {
    if (!named.empty())
      throw input_error{
          fmt::format("cannot write {}: this format is compressed inside, by the option `compression`",
                      formats::without_query(*file))};
    format.columnar = {
        format.kind == output_kind::parquet ? formats::columnar::parquet : formats::columnar::ipc,
        options.compression,
        options.compression_level ? std::optional<int>{*options.compression_level} : std::nullopt,
        detail::within("row_group_rows", options.row_group_rows, 1, INT32_MAX)};
    // Refuses a codec that does not exist before anything runs.
    use_arrow().tables.writer({}, format.columnar, [](std::string_view) {})->close();
    return {};
  }
  format.codec = options.compression == "none" ? ""
                 : options.compression.empty() ? named
                                               : options.compression;
  if (!extensions.contains(format.codec))
    throw input_error{fmt::format("troupe writes gzip, bz2, zstd and lz4, but not {}", format.codec)};
  if (file && format.codec != named)
    throw input_error{fmt::format("cannot write {}: its name does not fit the option `compression`",
                                  formats::without_query(*file))};
  return extensions.at(format.codec);
}

generator<written_rows> written_blocks(const plan& built, write_rows step) {
  const char* const name = names_for(step.format.kind).writer;
  return planned_rows{finished_with(built, name, std::move(step))}.iter_rows<written_rows>();
}

void write(const plan& built, const std::filesystem::path& path, output_format format,
           const output_options& options) {
  const outline known = finite_outline(built, "written");
  const std::string location = formats::located(path);
  const formats::entry_kind existing = use_arrow().files.kind_at(location);
  const bool is_file = is_single_file(location, format.kind, existing);
  const std::string packing = choose_compression(format, options, is_file ? &location : nullptr);
  if (is_file && !options.partition_cols.empty())
    throw input_error{
        fmt::format("cannot write {}: partition_cols needs a folder, and this is the name of a file",
                    formats::without_query(location))};
  const batch no_rows = known.no_rows.value_or(batch{});
  if (!no_rows.columns().empty()) std::ignore = no_rows.select(options.partition_cols);
  if (existing != formats::entry_kind::absent && options.mode == write_mode::ignore) return;
  if (existing != formats::entry_kind::absent && options.mode == write_mode::error)
    throw input_error{
        fmt::format("{} already exists, and the mode is `error`", formats::without_query(location))};

  if (is_file && existing != formats::entry_kind::absent && options.mode == write_mode::append)
    throw input_error{fmt::format("cannot append to {}: only a folder can get more rows",
                                  formats::without_query(location))};
  if (is_file) {
    file_writer out{location, format};
    out.expect(no_rows);
    for (const written_rows& block : written_blocks(built, {format})) out.add(block);
    return out.commit();
  }
  folder_writer out{location, format, names_for(format.kind).extensions.front() + packing,
                    options.mode == write_mode::overwrite};
  for (written_rows& block : written_blocks(built, {format, out.staging(), options.partition_cols}))
    out.add(std::move(block));
  out.commit(options.partition_cols.empty() ? no_rows : batch{});
}

}  // namespace

void planned_rows::write_csv(const std::filesystem::path& path, const csv_output_options& options) const {
  const char separator = options.separator.value_or(formats::ending_of(path).extension == "tsv" ? '\t' : ',');

  write(plan(), path, {.kind = output_kind::csv, .csv = {separator, options.guard_formulas}},
        {options.mode, options.partition_cols, options.compression});
}

void planned_rows::write_jsonl(const std::filesystem::path& path, const output_options& options) const {
  write(plan(), path, {output_kind::json}, options);
}

void planned_rows::write_parquet(const std::filesystem::path& path, const output_options& options) const {
  write(plan(), path, {output_kind::parquet}, options);
}

void planned_rows::write_arrow(const std::filesystem::path& path, const output_options& options) const {
  write(plan(), path, {output_kind::arrow}, options);
}

void planned_rows::write_npy(const std::filesystem::path& path, const std::string& column,
                             const output_options& options) const {
  write(plan(), path, {.kind = output_kind::npy, .column = column}, options);
}

}  // namespace troupe::data
