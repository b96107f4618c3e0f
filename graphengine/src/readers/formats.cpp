#include "readers/formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>

#include "convert/numbers.hpp"
#include "readers/fields.hpp"
#include "readers/table_columns.hpp"
#include "tables/table_files.hpp"
#include "tables/table_reader.hpp"
#include "troupe/detail/formats/locations.hpp"
#include "troupe/detail/formats/npy_header.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

namespace fs = std::filesystem;

constexpr auto formats = std::to_array<input_format>({{"edgelist", read_edgelist},
                                                      {"json", read_json},
                                                      {"tsv", read_tsv},
                                                      {"binary", read_binary},
                                                      {"plain", read_plain},
                                                      {"parquet", read_parquet},
                                                      {"npy", read_npy}});

std::vector<std::string> files_at(const fs::path& input) {
  if (detail::formats::is_url(input.native()))
    throw input_error{"a graph is converted from local files, not from a URL"};
  std::vector<std::string> files;
  for (detail::formats::file_entry& each : detail::formats::list_files({input})) {
    // Skips marker files such as `_SUCCESS`, in subfolders too.
    if (each.path == fs::absolute(input) || !fs::path{each.path}.filename().string().starts_with('_'))
      files.push_back(std::move(each.path));
  }
  if (files.empty()) throw input_error{fmt::format("{}: the folder holds no files", input.string())};
  return files;
}

std::string lower_name(const std::string& file) {
  return boost::to_lower_copy(fs::path{file}.filename().string(), std::locale::classic());
}

bool is_prose(const std::string& file) {
  const std::string name = lower_name(file);
  return name.starts_with("readme") || name.starts_with("licen") || name.ends_with(".md");
}

bool is_named_as_node_table(const std::string& file) {
  const std::string name = lower_name(file);
  return (name.starts_with("node") && name.find(".npy") == std::string::npos) ||
         name.find(".content") != std::string::npos;
}

bool is_edgelist_line(std::string_view line) {
  const std::vector<std::string_view> cells = first_fields(line, ',', 7);
  const auto is_dtype = [&](std::size_t at) {
    return at < cells.size() && (trimmed(cells[at]) == "binary" || parse_dtype(trimmed(cells[at])));
  };
  return cells.size() >= 4 && parse_integer<std::int64_t>(cells[0]) &&
         (parse_integer<int>(cells[1]) == -1 || is_dtype(4) || is_dtype(6));
}

bool is_tsv_line(std::string_view line) {
  std::string unquoted{line};
  std::erase(unquoted, '"');
  const std::vector<std::string_view> cells = first_fields(unquoted, '\t', 5);
  if (cells.size() < 4 || !parse_integer<std::int64_t>(cells[0]) || !parse_integer<int>(cells[1]))
    return false;
  const std::size_t colon = cells[3].find(':');
  const std::size_t start = cells[3].find_first_not_of(';');
  if (colon != std::string_view::npos && tsv_form(cells[3].substr(start, colon - start))) return true;
  return cells.size() == 5 && cells[3].empty() && cells[4].find(',') != std::string_view::npos;
}

std::string_view format_in(std::string_view head) {
  if (trimmed(head).starts_with('{') || trimmed(head).starts_with('[')) return "json";
  const auto first = first_fields(head.substr(0, detail::find_line_ending(head)), ',', SIZE_MAX);
  const text_row names{first.begin(), first.end()};
  if (names_ids(names, table_of::edges) || names_ids(names, table_of::nodes)) return "plain";
  while (!head.empty()) {
    const std::string_view line = head.substr(0, detail::find_line_ending(head));
    head.remove_prefix(std::min(head.size(), line.size() + 1));
    if (line.starts_with("{\"")) return "json";
    if (is_edgelist_line(line)) return "edgelist";
    if (is_tsv_line(line)) return "tsv";
  }
  return {};
}

std::string_view detect(const input_files& files, const convert_options& options) {
  if (is_deepgnn_binary(files.given)) return "binary";
  if (is_columnar(files.main.front())) return "parquet";
  if (detail::is_npy(*detail::open_unpacked(files.main.front()).bytes)) return "npy";
  if (!options.edgelist_options.empty()) return "edgelist";
  if (!options.nodes.empty() || !options.edge_columns.empty() || options.header || options.separator ||
      options.skip_lines || options.shared_ids)
    return "plain";
  for (const auto* list : {&files.main, &files.node_tables}) {
    for (std::size_t i = 0; i < list->size(); i += list->size() / 8 + 1) {
      if (const std::string_view found = format_in(head_of((*list)[i])); !found.empty()) return found;
    }
  }
  return "plain";
}

void refuse_other_options(std::string_view format, const convert_options& options) {
  const auto check = [&](bool is_set, std::string_view option,
                         std::initializer_list<std::string_view> takers) {
    if (!is_set || std::ranges::count(takers, format) > 0) return;
    throw input_error{fmt::format("the option `{}` is for the format {}, but the input's is {}", option,
                                  fmt::join(takers, " or "), format)};
  };
  check(!options.nodes.empty(), "nodes", {"plain", "parquet", "npy"});
  check(options.shared_ids.has_value(), "shared_ids", {"plain", "parquet"});
  check(!options.node_features.empty(), "node_features", {"plain", "binary"});
  check(!options.edge_features.empty(), "edge_features", {"plain", "binary"});
  check(options.header.has_value(), "header", {"plain"});
  check(!options.edge_columns.empty(), "edge_columns", {"plain"});
  check(!options.node_columns.empty(), "node_columns", {"plain"});
  check(options.text_ids, "text_ids", {"plain"});
  check(options.separator.has_value(), "separator", {"plain"});
  check(options.skip_lines.has_value(), "skip_lines", {"plain"});
  check(options.date_format.has_value(), "date_format", {"plain"});
  check(!options.edgelist_options.empty(), "edgelist_options", {"edgelist"});
}

}  // namespace

void read_parquet(reading& job) {
  id_columns ids;
  for (const std::string& file : job.files.node_tables)
    read_table({.content = table_of::nodes}, fs::path{file}, ids, job.output);
  for (const std::string& file : job.files.main)
    read_table({.shared_ids = job.shared_ids()}, fs::path{file}, ids, job.output);
}

bool is_deepgnn_binary(const fs::path& folder) {
  std::error_code unreadable;
  return exists(folder / "meta.json", unreadable) || exists(folder / "meta.txt", unreadable);
}

input_files find_files(const fs::path& input, const convert_options& options) {
  input_files found{input, files_at(input)};
  if (!options.nodes.empty()) found.node_tables = files_at(options.nodes);
  if (found.main.size() == 1) return found;
  for (std::string& file : std::exchange(found.main, {})) {
    const auto is_same = [&](const std::string& table) { return fs::equivalent(table, file); };
    if (is_prose(file) || (!options.nodes.empty() && std::ranges::any_of(found.node_tables, is_same)))
      continue;
    (options.nodes.empty() && is_named_as_node_table(file) ? found.node_tables : found.main)
        .push_back(std::move(file));
  }
  if (found.main.empty()) std::swap(found.main, found.node_tables);
  if (found.main.empty())
    throw input_error{fmt::format("{}: there are no nodes or edges in it", input.string())};
  return found;
}

const input_format& format_of(const input_files& files, const convert_options& options) {
  const std::string_view name = options.format.empty() ? detect(files, options) : options.format;
  const auto* const found = std::ranges::find(formats, name, &input_format::name);
  if (found == formats.end()) {
    throw input_error{fmt::format(
        "there is no graph format '{}'; the formats are edgelist, json, tsv, binary, plain, parquet and npy",
        name)};
  }
  refuse_other_options(name, options);
  return *found;
}

}  // namespace troupe::graph::internal
