// DeepGNN's EdgeList: a node or an edge on each line.

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "convert/numbers.hpp"
#include "readers/edgelist_options.hpp"
#include "readers/fields.hpp"
#include "readers/formats.hpp"

namespace troupe::graph::internal {
namespace {

using given_default = line_defaults::field;

/// Says what a line that does not even start like EdgeList might be instead.
std::string_view likely_cause(std::string_view line) {
  if (trimmed(line).starts_with('{')) return "; this looks like JSON";
  if (trimmed(line).starts_with('#')) return "; EdgeList has no comments";
  if (line.find_first_of("\t;|") != std::string_view::npos) return "; only commas separate fields";
  if (trimmed(line).starts_with('"')) return "; EdgeList has no quoting";
  const bool has_digits = line.find_first_of("0123456789") != std::string_view::npos;
  return has_digits ? "" : "; EdgeList has no header or title";
}

/// Spreadsheets pad short rows with empty fields.
bool has_content(std::string_view text, char delimiter) {
  return std::ranges::any_of(text, [&](char c) { return c != delimiter && c != ' ' && c != '\t'; });
}

class line_parser {
public:
  explicit line_parser(const edgelist_options& options) : options_{options} {}

  /// The record's features stay valid until the next call.
  record parse(std::string_view line) {
    line_ = line;
    rest_ = {line, options_.delimiter};
    field_number_ = 0;
    feature_id_.reset();
    features_.clear();

    record item{.source = integer<std::int64_t>("a node id")};
    const bool is_node = parse_integer<int>(fields{rest_}.next()) == -1;
    const line_defaults& defaults = is_node ? options_.nodes : options_.edges;
    if (is_node) field("-1");
    item.type =
        integer<std::int32_t>(is_node ? "a node type" : "-1 for a node, or an edge type", defaults.type);
    if (!is_node) item.target = integer<std::int64_t>("the id of the edge's target");
    const std::string_view weight_text = field("a weight", defaults.weight);
    const std::optional<float> weight = as_weight(parse_double(weight_text));
    if (!weight) reject("a finite weight of 0 or more", weight_text);
    item.weight = *weight;
    if (options_.is_temporal == true) {
      item.time = {integer<std::int64_t>("a creation time", options_.created, INT64_MIN),
                   integer<std::int64_t>("a removal time", options_.removed, INT64_MIN)};
    }
    for (feature_id_ = 0; has_content(rest_.rest(), options_.delimiter); ++*feature_id_) feature(defaults);
    item.features = features_;
    return item;
  }

private:
  [[noreturn]] void fail(std::string problem) const { throw bad_text{line_.data(), std::move(problem)}; }

  [[noreturn]] void reject(std::string_view expected, std::string_view found) const {
    fail(fmt::format("field {}: expected {}, found {}{}", field_number_, expected, shown(found),
                     field_number_ == 1 ? likely_cause(line_) : ""));
  }

  std::string_view field(std::string_view expected, const given_default& given = {}) {
    if (given) return *given;
    if (!rest_.has_more()) {
      fail(fmt::format("the line ends after field {}, where {} still needs {}", field_number_,
                       feature_id_ ? fmt::format("feature {}", *feature_id_) : "it", expected));
    }
    ++field_number_;
    return rest_.next();
  }

  template <class T>
  T integer_in(std::string_view text, std::string_view expected, T least = 0) const {
    const std::optional<T> value = parse_integer<T>(text);
    if (!value || *value < least)
      reject(fmt::format("{} from {} to {}", expected, least, std::numeric_limits<T>::max()), text);
    return *value;
  }

  template <class T>
  T integer(std::string_view expected, const given_default& given = {}, T least = 0) {
    return integer_in<T>(field(expected, given), expected, least);
  }

  void feature(const line_defaults& defaults) {
    const std::size_t id = *feature_id_;
    const auto next = [&](std::string_view expected, const std::vector<given_default>& given) {
      return id < given.size() ? field(expected, given[id]) : field(expected);
    };
    const std::string_view name = trimmed(next("a dtype", defaults.feature_types));
    const std::optional<dtype> type = name == "binary" ? dtype::uint8 : parse_dtype(name);
    if (!type) reject(fmt::format("the dtype of feature {}, such as float32 or binary", id), name);
    feature_form form{*feature_id_, name == "binary" ? feature_kind::string : feature_kind::dense, *type};
    const std::string_view length = next("a length", defaults.feature_lengths);
    value_.clear();
    form.kind == feature_kind::string ? read_string(length) : read_array(length, form);
    append_feature(features_, {form, value_});
  }

  void read_string(std::string_view length) {
    if (parse_integer<int>(length) == 0) return;
    if (parse_integer<int>(length) != 1) reject("1 after binary, or 0 to skip the feature", length);
    while (true) {
      const std::string_view text = field("its text");
      const std::size_t escapes = text.size() - (text.find_last_not_of(options_.escape) + 1);
      const bool escaped = escapes % 2 == 1;
      value_ += text.substr(0, text.size() - (escaped ? 1 : 0));
      if (!escaped || !rest_.has_more()) return;
      value_ += options_.delimiter;
    }
  }

  /// Reads `n` and then n values; or `n/D`, then D coordinates for each of n values, then the values.
  void read_array(std::string_view length, feature_form& form) {
    fields parts{length, options_.length_delimiter};
    const std::int64_t count = integer_in<std::int32_t>(parts.next(), "a length");
    if (parts.has_more() && count > 0) {
      form.kind = feature_kind::sparse;
      form.dimensions =
          std::max<std::uint8_t>(integer_in<std::uint8_t>(parts.rest(), "a number of dimensions"), 1);
      sparse_value::append_header(value_, count, form.dimensions);
      read_numbers(dtype::int64, count * form.dimensions, "coordinates");
    }
    read_numbers(form.type, count, "values");
  }

  void read_numbers(dtype type, std::int64_t count, std::string_view what) {
    for (std::int64_t i = 0; i < count; ++i) {
      const std::string_view text = field(what);
      if (append_number(value_, type, text)) continue;
      reject(fmt::format("one of feature {}'s {} {}, which must fit {}", *feature_id_, count, what,
                         name_of(type)),
             text);
    }
  }

  const edgelist_options& options_;
  std::string_view line_;
  fields rest_{{}, ','};
  std::size_t field_number_ = 0;
  std::optional<std::int32_t> feature_id_;
  std::string value_;
  std::string features_;
};

/// Whether the first line has a number where a dtype would be.
bool shows_times(const std::string& file) {
  const std::string head = head_of(file);
  const std::string_view text = trimmed(head);
  const std::vector<std::string_view> cells =
      first_fields(text.substr(0, detail::find_line_ending(text)), ',', 6);
  return cells.size() == 6 && parse_integer<std::int64_t>(cells[4]);
}

}  // namespace

void read_edgelist(reading& job) {
  for (const auto* list : {&job.files.node_tables, &job.files.main}) {
    for (const std::string& file : *list) {
      edgelist_options options{job.options.edgelist_options};
      if (job.options.edgelist_options.empty()) options.is_temporal = shows_times(file);
      job.parse_text(file, 0, {}, [&](const text_piece& piece) {
        if (options.is_temporal == true) piece.out.note_times();
        line_parser parser{options};
        for (std::string_view rest = piece.text; !rest.empty();) {
          const std::string_view line = detail::take_line(rest);
          if (!has_content(line, options.delimiter)) continue;
          record item = parser.parse(line);
          item.from = piece.origin_of(line.data());
          piece.out.add(item);
        }
      });
    }
  }
}

}  // namespace troupe::graph::internal
