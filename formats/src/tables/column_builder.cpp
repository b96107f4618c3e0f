#include "tables/column_builder.hpp"

#include <bit>

#include "tables/sampling.hpp"
#include "troupe/detail/formats/cells.hpp"

namespace troupe::detail::formats {
namespace {

constexpr std::array powers_of_ten{1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13};

/// In a timestamp's unit, such as `m` for milliseconds. None if that would round it or overflow.
std::optional<std::int64_t> ticks_in(const moment& when, char unit) {
  const std::size_t digits = 3 * std::string_view{"smun"}.find(unit);
  if (when.fraction.find_first_not_of('0', digits) != std::string::npos) return std::nullopt;
  __int128_t ticks = when.seconds();
  for (std::size_t i = 0; i < digits; ++i)
    ticks = 10 * ticks + (i < when.fraction.size() ? when.fraction[i] - '0' : 0);
  if (ticks < INT64_MIN || ticks > INT64_MAX) return std::nullopt;
  return static_cast<std::int64_t>(ticks);
}

}  // namespace

std::optional<csv_cell> text_in(csv_cell cell, const csv_column& column, bool drops_guards) {
  if (!cell.is_quoted && (column.is_quoted ? means_null(cell.text) : cell.text.empty())) return std::nullopt;
  if (drops_guards && cell.text.starts_with('\'') && needs_formula_guard(cell.text))
    cell.text.remove_prefix(1);
  return cell;
}

bool column_builder::can_make(const array& type) {
  const std::string& format = type.format;
  return format == "l" || format == "g" || format == "u" || format == "tdD" || format.starts_with("ts");
}

column_builder::column_builder(const csv_column& column, bool drops_guards)
    : column_{column}, kind_{column.type.format.front()}, drops_guards_{drops_guards} {
  if (kind_ == 'u') short_values_.push_back(0);
}

void column_builder::reserve(double factor) {
  const auto grow = [&](auto& all) {
    all.reserve(static_cast<std::size_t>(factor * static_cast<double>(all.size())));
  };
  grow(long_values_);
  grow(short_values_);
  grow(text_);
}

void column_builder::add(const csv_cell& cell) {
  if (!add_plain(cell)) add_any(cell);
  ++rows_;
}

[[gnu::flatten]] inline bool column_builder::add_plain(const csv_cell& cell) {
  const std::string_view text = cell.text;
  if (text.empty()) return false;
  if (kind_ == 'u') {
    if (cell.is_escaped || text.front() == '\'' || (column_.is_quoted && !cell.is_quoted)) return false;
    text_ += text;
    short_values_.push_back(static_cast<std::int32_t>(text_.size()));
    return true;
  }
  // With up to 15 digits, a number is exact in either type.
  const bool is_negative = text.front() == '-';
  const std::string_view number = text.substr(is_negative ? 1 : 0);
  if (kind_ == 't' || number.empty() || number.size() > 15) return false;
  std::int64_t digits = 0;
  std::size_t mark = number.size();
  for (std::size_t i = 0; i < number.size(); ++i) {
    if (const unsigned digit = static_cast<unsigned char>(number[i]) - unsigned{'0'}; digit <= 9) {
      digits = 10 * digits + digit;
    } else if (number[i] == column_.decimal && mark == number.size() && i > 0 && kind_ == 'g') {
      mark = i;
    } else {
      return false;
    }
  }
  if (number.front() == '0' && mark > 1) return false;
  if (kind_ == 'l') return long_values_.push_back(is_negative ? -digits : digits), true;
  // Both are exact, so their quotient is rounded correctly.
  const double real =
      static_cast<double>(digits) / powers_of_ten[number.size() - std::min(mark + 1, number.size())];
  long_values_.push_back(std::bit_cast<std::int64_t>(is_negative ? -real : real));
  return true;
}

[[gnu::noinline]] void column_builder::add_any(const csv_cell& cell) {
  if (kind_ == 'u') {
    if (const std::optional<csv_cell> text = text_in(cell, column_, drops_guards_)) {
      text_ += text->unescaped(scratch_);
    } else {
      null_rows_.push_back(rows_);
    }
    short_values_.push_back(static_cast<std::int32_t>(text_.size()));
  } else if (means_null(cell.text)) {
    add_null();
  } else if (!add_value(cell.text)) {
    throw bad_text{cell.text.data(), misfit(column_.type, cell.text)};
  }
}

bool column_builder::add_value(std::string_view cell) {
  if (kind_ == 'l') {
    const auto number = parse_integer(cell, column_.decimal, column_.is_declared);
    if (number) long_values_.push_back(*number);
    return number.has_value();
  }
  if (kind_ != 'g') return add_moment(cell);
  const auto number = parse_real(cell, column_.decimal, column_.is_declared);
  if (number) long_values_.push_back(std::bit_cast<std::int64_t>(*number));
  return number.has_value();
}

bool column_builder::add_moment(std::string_view cell) {
  const std::string& format = column_.type.format;
  const std::optional<moment> when = parse_moment(cell, column_.date_format);
  if (!when || when->zone.has_value() != (format.size() > 4)) return false;
  if (format[1] == 'd') {
    short_values_.push_back(
        static_cast<std::int32_t>(std::chrono::sys_days{when->day}.time_since_epoch().count()));
    return !when->time;
  }
  const std::optional<std::int64_t> ticks = ticks_in(*when, format[2]);
  if (ticks) long_values_.push_back(*ticks);
  return ticks.has_value();
}

void column_builder::add_null() {
  null_rows_.push_back(rows_);
  if (column_.type.format == "tdD") return short_values_.push_back(0);
  long_values_.push_back(0);
}

array column_builder::finish() && {
  array made = column_.type;
  if (rows_ == 0) return made;
  std::vector<std::uint8_t> is_valid(null_rows_.empty() ? 0 : (rows_ + 7) / 8, 0xff);
  for (const std::int64_t row : null_rows_) is_valid[row / 8] &= ~(1U << row % 8);
  made.length = rows_;
  made.buffers = {
      is_valid.empty() ? buffer{} : buffer_of(std::move(is_valid)),
      short_values_.empty() ? buffer_of(std::move(long_values_)) : buffer_of(std::move(short_values_))};
  if (kind_ == 'u') made.buffers.push_back(buffer_of(std::move(text_)));
  return made;
}

}  // namespace troupe::detail::formats
