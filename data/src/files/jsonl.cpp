#include "files/jsonl.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>

#include "files/table_builder.hpp"
#include "files/text.hpp"

namespace troupe::detail::datasets {
namespace {

using json = simdjson::dom::element;
using json_type = simdjson::dom::element_type;

/// Every row has a cell for every key, so objects that use ids as keys would cost the square of their number.
constexpr std::size_t keys_max = 10'000;

std::string complaint(simdjson::error_code failure, std::string_view line) {
  if (failure == simdjson::DEPTH_ERROR)
    return fmt::format("the line is nested more than {} deep", nesting_max);
  if (failure == simdjson::STRING_ERROR) return "a string has an escape that is no character";
  if (failure == simdjson::NUMBER_ERROR || failure == simdjson::NUMBER_OUT_OF_RANGE)
    return "a number is malformed, or too large for 64 bits: write a long id as a string";
  return fmt::format(
      "each line must be one whole JSON object, with no array around it, comment, NaN or final comma: {}",
      shown(line));
}

void each_object(std::string_view text, function_ref<void(simdjson::dom::object, const char*)> use) {
  simdjson::dom::parser parser;
  if (parser.allocate(0, nesting_max + 1) != simdjson::SUCCESS) throw std::bad_alloc{};
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (is_blank(line)) continue;
    simdjson::dom::object row;
    if (const auto failure = parser.parse(line.data(), line.size()).get(row))
      throw bad_text{line.data(), complaint(failure, line)};
    use(row, line.data());
  }
}

bool is_exact_real(std::int64_t number) {
  constexpr std::int64_t exact_max = std::int64_t{1} << 53;
  return number >= -exact_max && number <= exact_max;
}

/// What has been seen at one place: a key, or the items of the lists there.
struct key_evidence {
  void add(json item) {
    switch (item.type()) {
      case json_type::NULL_VALUE: return;
      case json_type::BOOL: has_truths = true; return;
      case json_type::DOUBLE: has_reals = true; return;
      case json_type::INT64:
        has_integers = true;
        has_long_integers = has_long_integers || !is_exact_real(std::int64_t{item});
        return;
      case json_type::ARRAY:
        if (!items) items = std::make_unique<key_evidence>();
        for (const json each : simdjson::dom::array{item}) items->add(each);
        return;
      default: has_others = true;
    }
  }

  /// What has no one type becomes text.
  void describe(table_column& column) const {
    const bool has_numbers = has_integers || has_reals;
    const int kinds = has_truths + has_numbers + (items != nullptr);
    if (has_others || kinds != 1 || (has_reals && has_long_integers)) return;
    if (items) {
      ++column.lists;
      return items->describe(column);
    }
    column.kind = has_truths ? cell_kind::boolean : has_reals ? cell_kind::real : cell_kind::integer;
  }

  bool has_truths = false;
  bool has_integers = false;
  bool has_long_integers = false;
  bool has_reals = false;
  bool has_others = false;
  std::unique_ptr<key_evidence> items{};
};

template <class T>
bool add_as(column_builder& out, json item) {
  T value{};
  if (item.get(value) != simdjson::SUCCESS) return false;
  out.add(value);
  return true;
}

/// Says whether it is of the builder's type.
bool add(column_builder& out, json item, bool may_round) {
  if (item.is_null()) {
    out.add_null();
    return true;
  }
  if (column_builder* const items = out.items()) {
    if (!item.is_array()) return false;
    for (const json each : simdjson::dom::array{item}) {
      if (!add(*items, each, may_round)) return false;
    }
    out.end_list();
    return true;
  }
  switch (out.kind()) {
    case cell_kind::boolean: return add_as<bool>(out, item);
    case cell_kind::integer: return add_as<std::int64_t>(out, item);
    case cell_kind::real:
      return (may_round || item.type() == json_type::DOUBLE ||
              (item.is_int64() && is_exact_real(std::int64_t{item}))) &&
             add_as<double>(out, item);
    case cell_kind::text: break;
  }
  if (!add_as<std::string_view>(out, item)) out.add(std::string_view{simdjson::minify(item)});
  return true;
}

}  // namespace

jsonl_format jsonl_format_of(const std::vector<std::string>& files, const data::jsonl_options& options) {
  std::vector<table_column> columns;
  std::unordered_map<std::string, key_evidence> seen;
  const auto evidence_for = [&](std::string_view key) -> key_evidence& {
    const auto [entry, is_new] = seen.try_emplace(std::string{key});
    if (is_new) columns.push_back({entry->first});
    return entry->second;
  };
  const auto look = [&](simdjson::dom::object row, const char* line) {
    for (const auto [key, item] : row) {
      if (options.columns.empty() || std::ranges::count(options.columns, key) > 0)
        evidence_for(key).add(item);
    }
    if (columns.size() <= keys_max) return;
    throw bad_text{line, fmt::format("the objects have more than {} different keys; the option `columns` "
                                     "chooses among them",
                                     keys_max)};
  };
  sample_files(files, [&](const std::string&, std::string_view text, bool) { each_object(text, look); });
  // A key that is given a type may first appear beyond the sample.
  for (const auto& [key, type] : options.types) evidence_for(key);
  for (table_column& column : columns) seen[column.name].describe(column);
  return {chosen_from(std::move(columns), options.types, options.columns)};
}

data::batch parse_jsonl(std::string_view text, const table& read) {
  table_builder out{read};
  std::size_t rows = 0;
  each_object(text, [&](simdjson::dom::object row, const char* line) {
    for (const auto [key, item] : row) {
      const auto found = out.positions.find(key);
      if (found == out.positions.end()) {
        if (read.has_others) continue;
        throw bad_text{line,
                       fmt::format("the key {} is not in the first lines, which give the columns; add it "
                                   "with the option `types`, or leave it out with `columns`",
                                   shown(key))};
      }
      const table_column& column = read.columns[found->second];
      column_builder& cells = out.columns[found->second];
      if (cells.size() > rows) throw bad_text{line, fmt::format("the key {} appears twice", shown(key))};
      if (!add(cells, item, column.is_declared)) throw bad_text{line, misfit(column, simdjson::minify(item))};
    }
    ++rows;
    for (column_builder& cells : out.columns) {
      if (cells.size() < rows) cells.add_null();
    }
  });
  return std::move(out).finish();
}

}  // namespace troupe::detail::datasets
