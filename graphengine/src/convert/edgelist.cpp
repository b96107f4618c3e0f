#include "convert/edgelist.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "convert/numbers.hpp"

namespace troupe::graph::internal {
namespace {

/// Says what a line that does not even start like EdgeList might be instead.
std::string_view likely_cause(std::string_view line) {
  if (trimmed(line).starts_with('{')) return "; this looks like JSON";
  if (trimmed(line).starts_with('#')) return "; EdgeList has no comments";
  if (line.find_first_of("\t;|") != std::string_view::npos) return "; only commas separate fields";
  if (trimmed(line).starts_with('"')) return "; EdgeList has no quoting";
  const bool has_digits = line.find_first_of("0123456789") != std::string_view::npos;
  return has_digits ? "" : "; EdgeList has no header or title";
}

class line_parser {
public:
  explicit line_parser(const detail::line_reader& lines) : lines_{lines} {}

  /// The record's features stay valid until the next call.
  record parse(std::string_view line) {
    rest_ = line;
    field_number_ = 0;
    features_.clear();
    if (!has_four_fields(line)) {
      lines_.fail(fmt::format("expected id,-1,type,weight or source,type,target,weight, found {}{}",
                              excerpt(line), likely_cause(line)));
    }

    record item{.source = natural<std::int64_t>("a node id"), .line = lines_.line_number()};
    if (const std::string_view marker = field("an edge type"); parse_integer<int>(marker) == -1) {
      item.type = natural<std::int32_t>("a node type");
    } else {
      item.type = natural<std::int32_t>("-1 for a node, or an edge type", marker);
      item.target = natural<std::int64_t>("the id of the edge's target");
    }
    item.weight = weight();
    for (feature_id_ = 0; has_feature(); ++feature_id_) feature();
    item.features = features_;
    return item;
  }

private:
  static bool has_four_fields(std::string_view line) {
    int commas = 0;
    return std::ranges::any_of(line, [&](char c) { return c == ',' && ++commas == 3; });
  }

  [[noreturn]] void reject(std::string_view expected, std::string_view found) const {
    lines_.fail(fmt::format("field {}: expected {}, found {}{}", field_number_, expected, excerpt(found),
                            field_number_ == 1 ? likely_cause(found) : ""));
  }

  std::string_view field(std::string_view expected) {
    if (!rest_) {
      lines_.fail(fmt::format("the line ends after field {}, where feature {} still needs {}", field_number_,
                              feature_id_, expected));
    }
    ++field_number_;
    const std::string_view text = rest_->substr(0, rest_->find(','));
    rest_ = text.size() < rest_->size() ? std::optional{rest_->substr(text.size() + 1)} : std::nullopt;
    return text;
  }

  template <class T>
  T natural(std::string_view expected, std::string_view text) const {
    const std::optional<T> value = parse_integer<T>(text);
    if (value < 0) {  // As is an empty optional.
      reject(fmt::format("{} from 0 to {}", expected, std::numeric_limits<T>::max()), text);
    }
    return *value;
  }

  template <class T>
  T natural(std::string_view expected) {
    return natural<T>(expected, field(expected));
  }

  float weight() {
    const std::string_view text = field("a weight");
    const std::optional<float> value = parse_float(text);
    if (!value || !std::isfinite(*value) || *value < 0) reject("a finite weight of 0 or more", text);
    return std::fabs(*value);  // -0 would sort as 0, but be stored as other bytes.
  }

  /// Spreadsheets pad short rows with empty fields.
  bool has_feature() const { return rest_ && rest_->find_first_not_of(", \t") != std::string_view::npos; }

  void feature() {
    const std::string_view name = trimmed(field("a dtype"));
    feature_form form{.id = feature_id_};
    value_.clear();
    if (name == "binary") {
      form.kind = feature_kind::string;
      read_string();
    } else if (const std::optional<dtype> type = parse_dtype(name)) {
      form.type = *type;
      read_array(form);
    } else {
      reject(fmt::format("the dtype of feature {}, such as float32 or binary", feature_id_), name);
    }
    if (!value_.empty()) append_feature(features_, {form, value_});
  }

  void read_string() {
    const std::string_view length = field("a length");
    if (parse_integer<int>(length) == 0) return;
    if (parse_integer<int>(length) != 1) reject("1 after binary, or 0 to skip the feature", length);
    while (true) {
      const std::string_view text = field("its text");
      const std::size_t backslashes = text.size() - (text.find_last_not_of('\\') + 1);
      const bool escaped = backslashes % 2 == 1;
      value_ += text.substr(0, text.size() - (escaped ? 1 : 0));
      if (!escaped || !rest_) return;
      value_ += ',';
    }
  }

  /// `n`, then n values; or `n/D`, then D coordinates for each of n values, then those.
  void read_array(feature_form& form) {
    const std::string_view length = field("a length");
    const std::size_t slash = length.find('/');
    const std::int64_t count = natural<std::int32_t>("a length", length.substr(0, slash));
    if (slash != std::string_view::npos) {
      form.kind = feature_kind::sparse;
      form.dimensions = natural<std::uint16_t>("a number of dimensions", length.substr(slash + 1));
      form.dimensions = std::max<std::uint16_t>(form.dimensions, 1);
      read_numbers(dtype::int64, count * form.dimensions, "coordinates");
    }
    read_numbers(form.type, count, "values");
  }

  void read_numbers(dtype type, std::int64_t count, std::string_view what) {
    for (std::int64_t i = 0; i < count; ++i) {
      const std::string_view text = field(what);
      if (!append_number(value_, type, text)) {
        reject(fmt::format("one of feature {}'s {} {}, which must fit {}", feature_id_, count, what,
                           name_of(type)),
               text);
      }
    }
  }

  const detail::line_reader& lines_;
  std::optional<std::string_view> rest_;  ///< Nothing after the last field.
  std::size_t field_number_ = 0;
  std::int32_t feature_id_ = 0;
  std::string value_;
  std::string features_;
};

}  // namespace

void read_edgelist(detail::line_reader& lines, detail::function_ref<void(record)> emit) {
  line_parser parser{lines};
  while (const std::optional<std::string_view> line = lines.next()) {
    if (line->find_first_not_of(", \t") != std::string_view::npos) emit(parser.parse(*line));
  }
}

}  // namespace troupe::graph::internal
