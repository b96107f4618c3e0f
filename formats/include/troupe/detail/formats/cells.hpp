// Parses cells. Unless the type `is_declared`, text that looks like an id, such as `007`, is no number.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace troupe::detail::formats {

std::optional<bool> parse_truth(std::string_view cell);
/// Whichever of `.` and `,` is not the `decimal` mark may group thousands.
std::optional<std::int64_t> parse_integer(std::string_view cell, char decimal, bool is_declared = false);
/// Refuses an integer beyond 2^53, which a `double` would round.
std::optional<double> parse_real(std::string_view cell, char decimal, bool is_declared = false);
/// The number in C's notation, or empty if the thousands are not grouped in threes.
std::string plainly_written(std::string_view cell, char decimal);
bool is_number(std::string_view cell);
/// Arrow would wrap a decimal with too many digits around, and make a large real infinite. `plain` is the
/// `number` in C's notation, and `format` is Arrow's for the type.
bool is_in_range(double number, std::string_view plain, const std::string& format);

struct moment {
  std::string text() const;
  /// Seconds since 1970. A moment without a zone is taken to be in UTC.
  std::int64_t seconds() const;

  std::chrono::year_month_day day{};
  std::optional<std::chrono::seconds> time{};
  std::string fraction{};  ///< The digits after the seconds.
  std::optional<std::chrono::minutes> zone{};
};

/// `date_format` is `strptime`'s, or empty for ISO 8601. A time (`14:30:05.5+01:00`, `2:30 PM`) may follow.
std::optional<moment> parse_moment(std::string_view cell, const std::string& date_format);
/// The spellings of dates that are recognised, ISO 8601 first.
std::span<const std::string> date_formats();

/// Whether a spreadsheet would run this text, or would once the `'` marks before it were gone.
bool needs_formula_guard(std::string_view text);

}  // namespace troupe::detail::formats
