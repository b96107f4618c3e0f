#include <fmt/format.h>

#include <algorithm>

#include "troupe/detail/datasets/cells.hpp"
#include "troupe/detail/formats/array.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

constexpr std::string_view unit_letters = "Dsmun";
constexpr std::array<std::int64_t, 5> units_ns{86'400'000'000'000, 1'000'000'000, 1'000'000, 1000, 1};
constexpr int digits_max = 38;

template <class T>
data::any_column fixed_column(std::string format, std::vector<T> values) {
  formats::array column = formats::typed(std::move(format));
  column.length = std::ssize(values);
  column.buffers[1] = formats::buffer_of(std::move(values));
  return data::any_column{std::move(column)};
}

}  // namespace

std::vector<std::int64_t> times_in(const data::named_column& column, time_kind kind, std::int64_t unit_ns) {
  const formats::array& values = inside_of(column.values.plain());
  const std::string& format = values.format;
  const bool is_point = format.starts_with("td") || format.starts_with("ts");
  const bool is_span = format.starts_with("tD") || format.starts_with("tt");
  if (kind == time_kind::span ? !is_span : !is_point)
    wrong_type(column, kind == time_kind::span ? "durations" : "dates or timestamps");
  if (kind == time_kind::local && format.size() > 4)
    wrong_type(column, "local times: read it as a std::chrono::sys_time");
  const std::int64_t own_ns = units_ns.at(unit_letters.find(format[2]));
  const bool is_short = formats::layout_of(format).width == 4;
  std::vector<std::int64_t> counts(values.length);
  for (std::int64_t row = 0; row < values.length; ++row) {
    counts[row] = is_short ? values.values<std::int32_t>()[row] : values.values<std::int64_t>()[row];
    if (own_ns == unit_ns) continue;
    const __int128_t nanoseconds = __int128_t{counts[row]} * own_ns;
    counts[row] = static_cast<std::int64_t>(nanoseconds / unit_ns);
    if (__int128_t{counts[row]} * unit_ns != nanoseconds)
      wrong_type(column, "times that fit the unit of this C++ type");
  }
  return counts;
}

data::any_column column_of_times(std::vector<std::int64_t> counts, time_kind kind, std::int64_t unit_ns) {
  std::size_t unit = kind == time_kind::span ? 1 : 0;
  while (unit_ns % units_ns.at(unit) != 0) ++unit;
  for (std::int64_t& count : counts) {
    if (__builtin_mul_overflow(count, unit_ns / units_ns.at(unit), &count) ||
        (unit == 0 && !std::in_range<std::int32_t>(count)))
      throw input_error{"a time is too far from 1970 for a column"};
  }
  if (unit == 0) return fixed_column("tdD", std::vector<std::int32_t>(counts.begin(), counts.end()));
  const char letter = unit_letters[unit];
  return fixed_column(kind == time_kind::span
                          ? fmt::format("tD{}", letter)
                          : fmt::format("ts{}:{}", letter, kind == time_kind::utc ? "UTC" : ""),
                      std::move(counts));
}

std::vector<data::decimal> decimals_in(const data::named_column& column) {
  const formats::array& values = inside_of(column.values.plain());
  if (!values.format.starts_with("d:")) wrong_type(column, "decimals");
  const std::int64_t width = formats::layout_of(values.format).width;
  std::vector<data::decimal> rows(values.length,
                                  {0, std::stoi(values.format.substr(values.format.find(',') + 1))});
  for (std::int64_t row = 0; row < values.length; ++row) {
    const std::string_view bytes = values.buffers[1].text().substr((values.offset + row) * width, width);
    // In two's complement, with the low bytes first.
    const char sign = (bytes.back() & 0x80) != 0 ? '\xff' : '\0';
    std::int64_t& units = rows[row].units = sign == 0 ? 0 : -1;
    const std::size_t copied = bytes.copy(reinterpret_cast<char*>(&units), sizeof units);
    if ((units < 0) != (sign != 0) || bytes.find_first_not_of(sign, copied) != std::string_view::npos)
      wrong_type(column, "decimals whose units fit 64 bits: read it as a double, or cast it to text");
  }
  return rows;
}

data::any_column column_of_decimals(const std::vector<data::decimal>& rows) {
  int scale = 0;
  for (const data::decimal& row : rows) scale = std::max(scale, row.scale);
  std::vector<__int128_t> units;
  units.reserve(rows.size());
  for (const data::decimal& row : rows) {
    // 64 bits have 19 digits.
    if (scale > digits_max || std::int64_t{scale} - row.scale > digits_max - 19)
      throw input_error{fmt::format("decimals with the scales {} and {} do not fit {} digits", row.scale,
                                    scale, digits_max)};
    __int128_t& scaled = units.emplace_back(row.units);
    for (int digit = row.scale; digit < scale; ++digit) scaled *= 10;
  }
  return fixed_column(fmt::format("d:{},{}", digits_max, scale), std::move(units));
}

}  // namespace troupe::detail::datasets
