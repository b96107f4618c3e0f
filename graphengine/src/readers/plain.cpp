// Plain edge lists and node tables, such as CSV files.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "convert/numbers.hpp"
#include "readers/formats.hpp"
#include "readers/table_columns.hpp"
#include "troupe/detail/formats/cell_survey.hpp"
#include "troupe/detail/formats/table_rows.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

class row_parser {
public:
  row_parser(const table_layout& layout, const text_piece& piece, reading& job)
      : layout_{layout},
        piece_{piece},
        has_text_ids_{job.options.text_ids},
        types_{job.output.names(), layout.target ? table_of::edges : table_of::nodes},
        row_{piece.text, layout.separator} {}

  void add_all() {
    if (layout_.created || layout_.removed) piece_.out.note_times(layout_.date_format.has_value());
    while (row_.next()) {
      try {
        add_row();
      } catch (bad_text& bad) {
        bad.at = row_.start();  // The cell may have been a copy.
        throw;
      }
      check_comments();
    }
    check_comments();
  }

private:
  void add_row() {
    if (row_.cells().size() < layout_.width || row_.filled() > layout_.width)
      throw bad_text{nullptr, fmt::format("expected {} cells, found {}", layout_.width, row_.cells().size())};
    const edge_ends& ends = layout_.ends;
    record item{.source = id_in(*layout_.source, ends.source_ids, ends.source_type),
                .type = ends.type.value_or(0),
                .weight = layout_.target ? 1 : record::no_weight,
                .from = piece_.origin_of(row_.start())};
    if (layout_.target) item.target = id_in(*layout_.target, ends.target_ids, ends.target_type);
    if (layout_.has_type_names) {
      if (cell(*layout_.type).empty()) reject_cell(*layout_.type, "a type");
      item.type = types_.type_of(cell(*layout_.type));
    } else if (layout_.type) {
      item.type = parse_integer<std::int32_t>(cell(*layout_.type)).value_or(-1);
      if (item.type < 0)
        reject_cell(*layout_.type, "a type, which like the others is a whole number of 0 or more");
    }
    if (layout_.weight) {
      const std::optional<float> weight = as_weight(parse_double(number_in(*layout_.weight)));
      if (!weight) reject_cell(*layout_.weight, "a finite weight of 0 or more");
      item.weight = *weight;
    }
    item.time = {time_in(layout_.created, 0), time_in(layout_.removed, lifetime::never)};
    features_.clear();
    for (const feature_columns& each : layout_.features) add_feature(each);
    item.features = features_;
    piece_.out.add(item, ends.reverse_type);
    if (!layout_.is_symmetric || ends.type || item.source == item.target) return;
    std::swap(item.source, item.target);
    piece_.out.add(item);
  }

  [[noreturn]] void reject_cell(std::size_t column, std::string_view expected) {
    throw bad_text{nullptr, fmt::format("expected {}, found {}; under another name in the option "
                                        "`{}_columns`, the column would be a feature",
                                        expected, shown(cell(column)), layout_.target ? "edge" : "node")};
  }

  /// Valid until the next call.
  std::string_view cell(std::size_t column) { return row_.cells()[column].unescaped(unescaped_); }

  std::string_view number_in(std::size_t column) {
    const std::string_view text = cell(column);
    if (!layout_.has_decimal_commas && text.find(',') == std::string_view::npos) return text;
    if (!layout_.has_decimal_commas && detail::formats::is_number(text) &&
        detail::formats::decimal_mark_of(text) == '\0')
      throw bad_text{
          nullptr,
          fmt::format("{} could be a fraction or thousands; write it with a point or without the comma",
                      shown(text))};
    pointed_ = detail::formats::plainly_written(
        text, layout_.has_decimal_commas ? ',' : detail::formats::decimal_mark_of(text));
    return parse_double(pointed_) ? pointed_ : text;
  }

  std::int64_t id_in(std::size_t column, id_space space, std::int32_t type) {
    const std::string_view text = cell(column);
    std::optional<std::int64_t> number = parse_plain_id(text);
    if (!number && (has_text_ids_ ? text.empty() : detail::means_null(text)))
      reject(text, text.empty() ? "an id" : "an id (the option `text_ids` takes it as text)");
    const bool has_leading_zero = text.size() > 1 && text[0] == '0' && text[1] != '.' && text[1] != ',';
    if (!number && !has_text_ids_ && !has_leading_zero && looks_like_number(text)) {
      number = whole_number(text);
      if (number < 0) reject(text, "a whole id of 0 or more (the option `text_ids` takes it as text)");
    }
    if (!number && !has_text_ids_ && layout_.has_numeric_ids &&
        text.find_first_not_of("0123456789") != std::string_view::npos)
      reject(text, "a number like the other ids (the option `text_ids` takes it as text)");
    has_seen_text_ = has_seen_text_ || !number;
    const std::optional<std::int64_t> plain = number ? space.id_of(*number) : std::nullopt;
    const std::string_view name = plain ? "" : number ? pointed_ = std::to_string(*number) : text;
    const std::int64_t id = plain ? *plain : space.hashed(name);
    if (layout_.target || !plain) piece_.out.imply(id, name, piece_.origin_of(row_.start()), type);
    return id;
  }

  static std::optional<std::int64_t> whole_number(std::string_view text) {
    if (text.starts_with('+') || text.ends_with(".000")) return std::nullopt;  // `1.000` may be a thousand.
    // Accepts an exponent only with all digits present, as numpy.savetxt writes them. Spreadsheets round.
    const double number =
        text.size() > 20 && text.find('e') != std::string_view::npos ? parse_double(text).value_or(-1) : -1;
    if (number >= 0 && number < 0x1p53 && number == std::floor(number))
      return static_cast<std::int64_t>(number);
    return parse_integer<std::int64_t>(text);
  }

  /// Digits alone, however many, and words such as `nan` or `12e3` are fine as text.
  static bool looks_like_number(std::string_view text) {
    return text.find_first_of("+-.,") != std::string_view::npos && is_number(std::string{text});
  }

  std::int64_t time_in(table_layout::column column, std::int64_t absent) {
    if (!column || detail::means_null(cell(*column))) return absent;
    const auto time = parse_integer<std::int64_t>(cell(*column));
    if (layout_.date_format) {
      if (const auto date = detail::formats::parse_moment(cell(*column), *layout_.date_format))
        return date->seconds();
      if (time && is_of_another_scale(*time)) reject_cell(*column, "a date like the others");
    }
    if (time) return *time;
    reject_cell(*column, "a time as a whole number or a date");
  }

  void add_feature(const feature_columns& columns) {
    const feature_form& form = columns.form;
    if (form.kind == feature_kind::string) return append_feature(features_, {form, cell(columns.first)});
    const auto cells = std::span{row_.cells()}.subspan(columns.first, columns.count);
    if (std::ranges::all_of(cells, detail::means_null, &detail::csv_cell::text)) return;
    value_.clear();
    for (std::size_t column = columns.first; column < columns.first + columns.count; ++column) {
      const std::string_view text = number_in(column);
      const bool is_gap = form.type >= dtype::float16 && detail::means_null(text);
      if (!would_round(text, form.type) && append_number(value_, form.type, is_gap ? "nan" : text)) continue;
      reject(text,
             fmt::format(
                 "in column {} a value that fits {} (the option `{}_features` gives feature {} another type)",
                 column + 1, name_of(form.type), layout_.target ? "edge" : "node", form.id));
    }
    append_feature(features_, {form, value_});
  }

  /// A long integer is more likely an id or a time than a measure.
  static bool would_round(std::string_view text, dtype type) {
    const auto number = type == dtype::float32 && text.size() > 7
                            ? parse_plain_id(text.substr(text.starts_with('-') ? 1 : 0))
                            : std::nullopt;
    return number &&
           static_cast<long double>(static_cast<float>(*number)) != static_cast<long double>(*number);
  }

  void check_comments() const {
    for (const std::string_view line : row_.comments()) {
      const bool is_marked_off = line.size() < 2 || line.starts_with("//") || line[1] == ' ' ||
                                 line[1] == '\t' || line[1] == line[0];
      if (is_marked_off || !has_seen_text_) continue;
      throw bad_text{line.data(),
                     fmt::format("{} could be a comment or start with an id; put a space after a "
                                 "comment's mark, or quotes around the id",
                                 shown(line))};
    }
  }

  const table_layout& layout_;
  const text_piece& piece_;
  bool has_text_ids_;
  bool has_seen_text_ = false;
  type_names types_;
  detail::formats::table_rows row_;
  std::string unescaped_;
  std::string pointed_;
  std::string value_;
  std::string features_;
};

bool is_continued(const table_layout& first, const table_layout& next) {
  return first.width == next.width && first.header == next.header;
}

void read_tables(reading& job, const std::vector<std::string>& files, table_of content) {
  std::optional<std::pair<std::string, table_layout>> first;
  for (const std::string& file : files) {
    table_layout layout = layout_of(file, content, job.options);
    if (!first && layout.width > 0) first = {file, layout};
    if (layout.width > 0 && !is_continued(first->second, layout)) {
      throw input_error{
          fmt::format("{}: its columns are not those of {}, so it cannot hold more of the same {}; name just "
                      "the files to read",
                      file, first->first, content == table_of::edges ? "edges" : "nodes")};
    }
    bind_names(layout, file, content, job);
    job.parse_text(file, layout.first_row,
                   layout.separator == ' ' ? std::nullopt : std::optional{layout.separator},
                   [&](const text_piece& piece) {
                     row_parser{layout, piece, job}.add_all();
                   });
  }
}

}  // namespace

void read_plain(reading& job) {
  read_tables(job, job.files.node_tables, table_of::nodes);
  read_tables(job, job.files.main, table_of::edges);
}

}  // namespace troupe::graph::internal
