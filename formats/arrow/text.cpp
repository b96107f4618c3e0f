#include <arrow/array/concatenate.h>
#include <arrow/buffer.h>
#include <arrow/csv/converter.h>
#include <arrow/csv/parser.h>
#include <arrow/io/memory.h>
#include <arrow/json/reader.h>
#include <arrow/table.h>

#include <cmath>
#include <deque>

#include "bridge.hpp"
#include "troupe/detail/formats/csv_records.hpp"

namespace troupe::detail::formats {
namespace {

namespace csv = arrow::csv;

/// What is parsed at once stays in the processor's cache while it is checked and converted.
constexpr std::size_t window_bytes = 256 << 10;

[[noreturn]] void refuse_irregular() {
  throw input_error{"the text is not in its canonical form"};
}

template <class Test>
bool any_cell(const csv::BlockParser& rows, int cell, const Test& test) {
  bool is_found = false;
  checked(rows.VisitColumn(cell, [&](const std::uint8_t* bytes, std::uint32_t size, bool is_quoted, bool) {
    is_found |= test(std::string_view{reinterpret_cast<const char*>(bytes), size}, is_quoted);
    return arrow::Status::OK();
  }));
  return is_found;
}

bool has_blank_row(const csv::BlockParser& rows) {
  const auto is_missing = [](std::string_view text, bool is_quoted) {
    return !is_quoted && (text.empty() || text.front() <= ' ');
  };
  if (!any_cell(rows, 0, is_missing)) return false;
  std::vector<bool> is_blank(rows.num_rows(), true);
  for (int cell = 0; cell < rows.num_cols(); ++cell) {
    std::size_t row = 0;
    const bool has_any = any_cell(rows, cell, [&](std::string_view text, bool is_quoted) -> bool {
      auto blank = is_blank[row++];
      return blank = blank && is_missing(text, is_quoted);
    });
    if (!has_any) return false;
  }
  return true;
}

class column_converter {
public:
  explicit column_converter(const csv_column& column) : column_{column}, field_{field_for(column.type)} {
    const type_ptr& type = field_->type();
    is_text_ = arrow::is_base_binary_like(type->id());
    options_.check_utf8 = false;
    options_.null_values = {""};
    if (!is_text_ || column.is_quoted) options_.null_values = {null_words.begin(), null_words.end()};
    options_.strings_can_be_null = true;
    options_.quoted_strings_can_be_null = !is_text_;
    options_.decimal_point = column.decimal;
    converter_ = checked(csv::Converter::Make(type, options_));
  }

  /// Arrow would keep the spaces and the mark of a guarded formula, and read `007` and `0x7` as 7.
  bool is_irregular(const csv::BlockParser& rows) const {
    if (is_text_) {
      return any_cell(rows, column_.cell, [](std::string_view text, bool is_quoted) {
        const auto is_space = [](char c) { return c == ' ' || c == '\t'; };
        return !text.empty() &&
               (text.front() == '\'' || (!is_quoted && (is_space(text.front()) || is_space(text.back()))));
      });
    }
    if (field_->type()->id() == arrow::Type::BOOL)
      return any_cell(rows, column_.cell, [](std::string_view text, bool) { return text.size() == 1; });
    return arrow::is_numeric(field_->type()->id()) &&
           any_cell(rows, column_.cell, [&](std::string_view text, bool) {
             if (text.size() < 2 || text.front() > '0') return false;
             if (text.front() == '-') text.remove_prefix(1);
             return text.front() < '0' || (text.size() > 1 && text[0] == '0' && text[1] != column_.decimal);
           });
  }

  void add(const csv::BlockParser& rows, bool is_canonical) {
    if (!is_canonical && is_irregular(rows)) refuse_irregular();
    const array_ptr& values = chunks_.emplace_back(checked(converter_->Convert(rows, column_.cell)));
    if (is_canonical || values->type_id() != arrow::Type::DOUBLE) return;
    // Beyond this, an integer may have been rounded.
    const std::span reals{values->data()->GetValues<double>(1), static_cast<std::size_t>(values->length())};
    if (std::ranges::any_of(reals, [](double each) { return std::abs(each) >= 0x1p53; })) refuse_irregular();
  }

  array finish() const {
    return from_arrow(*field_, chunks_.empty() ? nullptr : checked(arrow::Concatenate(chunks_)));
  }

private:
  const csv_column& column_;
  std::shared_ptr<arrow::Field> field_;
  bool is_text_;
  csv::ConvertOptions options_ = csv::ConvertOptions::Defaults();
  std::shared_ptr<csv::Converter> converter_;
  arrow::ArrayVector chunks_;
};

/// What Arrow's JSON parser can give. The rest is cast from that.
type_ptr parsed_type(const type_ptr& type) {
  if (arrow::is_list_like(type->id())) return arrow::list(parsed_type(type->field(0)->type()));
  if (type->id() == arrow::Type::STRUCT) {
    arrow::FieldVector fields;
    for (const auto& field : type->fields()) fields.push_back(field->WithType(parsed_type(field->type())));
    return arrow::struct_(fields);
  }
  return arrow::is_numeric(type->id()) || type->id() == arrow::Type::BOOL ? type : arrow::utf8();
}

}  // namespace

table csv_columns(std::string_view text, char separator, int width, std::span<const csv_column> columns,
                  bool is_canonical) {
  std::deque<column_converter> converters(columns.begin(), columns.end());
  auto options = csv::ParseOptions::Defaults();
  options.delimiter = separator;
  options.newlines_in_values = true;
  options.ignore_empty_lines = !is_canonical;
  for (std::size_t window = window_bytes; !text.empty();) {
    csv::BlockParser rows{options, width};
    std::uint32_t used = 0;
    // A window must not end inside a line ending.
    if (window < text.size() && text[window - 1] == '\r') ++window;
    checked(window >= text.size() ? rows.ParseFinal(text, &used) : rows.Parse(text.substr(0, window), &used));
    if (used == 0 && window >= text.size()) refuse_irregular();
    text.remove_prefix(used);
    window = used == 0 ? 2 * window : window_bytes;
    if (!is_canonical && has_blank_row(rows)) refuse_irregular();
    for (column_converter& each : converters) each.add(rows, is_canonical);
  }
  table all;
  for (const column_converter& each : converters) all.push_back(each.finish());
  return all;
}

table json_columns(std::string_view text, const table& types) {
  if (text.empty()) return types;
  auto reading = arrow::json::ReadOptions::Defaults();
  reading.use_threads = false;
  reading.block_size = static_cast<std::int32_t>(std::min<std::size_t>(text.size() + 1, INT32_MAX));
  auto parsing = arrow::json::ParseOptions::Defaults();
  parsing.explicit_schema = arrow::schema(parsed_type(arrow::struct_(schema_for(types)->fields()))->fields());
  parsing.unexpected_field_behavior = arrow::json::UnexpectedFieldBehavior::Ignore;
  const auto bytes = std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(text));
  table all = from_arrow(
      *checked(checked(arrow::json::TableReader::Make(arrow::default_memory_pool(), bytes, reading, parsing))
                   ->Read()));
  for (std::size_t i = 0; i < all.size(); ++i)
    all[i] = about(fmt::format("column '{}'", types[i].name),
                   [&] { return the_column_kernels().cast(all[i], types[i]); });
  return all;
}

}  // namespace troupe::detail::formats
