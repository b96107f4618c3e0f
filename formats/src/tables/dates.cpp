#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <ctime>
#include <utility>

#include "troupe/detail/formats/cells.hpp"

namespace troupe::detail::formats {
namespace {

using namespace std::chrono;

struct cell_scanner {
  bool take(std::string_view word) {
    const bool is_there = rest.starts_with(word);
    if (is_there) rest.remove_prefix(word.size());
    return is_there;
  }

  std::string_view digits(std::size_t most) {
    std::size_t count = 0;
    while (count < std::min(most, rest.size()) && rest[count] >= '0' && rest[count] <= '9') ++count;
    return std::exchange(rest, rest.substr(count)).substr(0, count);
  }

  /// -1 unless there are that many digits.
  int number(std::size_t least, std::size_t most) {
    const std::string_view found = digits(most);
    int value = 0;
    for (const char digit : found) value = 10 * value + digit - '0';
    return found.size() < least ? -1 : value;
  }

  std::string_view rest;
};

bool take_iso_date(cell_scanner& cell, moment& out) {
  const int y = cell.number(4, 4);
  const int m = cell.take("-") ? cell.number(2, 2) : -1;
  const int d = cell.take("-") ? cell.number(2, 2) : -1;
  out.day = year{y} / m / d;
  return std::min({y, m, d}) >= 0;
}

bool take_spelt_date(cell_scanner& cell, const std::string& format, moment& out) {
  // The names of months must not depend on the program's locale.
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string text{cell.rest};
  std::tm parts{};
  parts.tm_mday = 1;
  const char* const end = strptime_l(text.c_str(), format.c_str(), &parts, plain);
  if (!end) return false;
  cell.rest.remove_prefix(end - text.c_str());
  out.day = year{parts.tm_year + 1900} / (parts.tm_mon + 1) / parts.tm_mday;
  if (format.find("%M") != std::string::npos)
    out.time = hours{parts.tm_hour} + minutes{parts.tm_min} + seconds{parts.tm_sec};
  // `%Y` takes two digits too.
  return out.day.year() >= year{1000};
}

bool take_zone(cell_scanner& cell, moment& out) {
  if (cell.take("Z") || cell.take("UTC")) out.zone = minutes{0};
  const bool is_west = cell.take("-");
  if (!is_west && !cell.take("+")) return true;
  const int h = cell.number(2, 2);
  cell.take(":");
  const int m = cell.rest.empty() ? 0 : cell.number(2, 2);
  out.zone = minutes{(is_west ? -1 : 1) * (60 * h + m)};
  return h >= 0 && h < 24 && m >= 0 && m < 60;
}

bool take_time(cell_scanner& cell, moment& out) {
  cell.take(",");
  const bool is_iso = cell.take("T");
  if (!is_iso && !cell.take(" ")) return false;
  int h = cell.number(1, 2);
  const int m = cell.take(":") ? cell.number(2, 2) : is_iso ? 0 : -1;
  const bool has_seconds = cell.take(":");
  const int s = has_seconds ? cell.number(2, 2) : 0;
  if (has_seconds && cell.take(".")) out.fraction = cell.digits(9);
  cell.take(" ");
  if (const bool is_late = cell.take("PM") || cell.take("pm"); is_late || cell.take("AM") || cell.take("am"))
    h = h < 1 || h > 12 ? -1 : h % 12 + (is_late ? 12 : 0);
  out.time = hours{h} + minutes{m} + seconds{s};
  return std::min({h, m, s}) >= 0 && h < 24 && m < 60 && s < 60 && take_zone(cell, out);
}

}  // namespace

std::string moment::text() const {
  std::string out =
      fmt::format("{:04}-{:02}-{:02}", int{day.year()}, unsigned{day.month()}, unsigned{day.day()});
  if (time)
    out +=
        fmt::format(" {:02}:{:02}:{:02}", time->count() / 3600, time->count() / 60 % 60, time->count() % 60);
  if (const std::size_t last = fraction.find_last_not_of('0'); last != std::string::npos)
    out += '.' + fraction.substr(0, last + 1);
  if (zone)
    out += fmt::format("{}{:02}:{:02}", zone->count() < 0 ? '-' : '+', std::abs(zone->count()) / 60,
                       std::abs(zone->count()) % 60);
  return out;
}

std::int64_t moment::seconds() const {
  return (sys_days{day}.time_since_epoch() + time.value_or(std::chrono::seconds{}) - zone.value_or(minutes{}))
      .count();
}

std::optional<moment> parse_moment(std::string_view cell, const std::string& date_format) {
  constexpr std::size_t cell_bytes_max = 64;
  cell_scanner scanner{cell};
  moment found;
  const bool has_date =
      cell.size() <= cell_bytes_max &&
      (date_format.empty() ? take_iso_date(scanner, found) : take_spelt_date(scanner, date_format, found));
  if (!has_date || !found.day.ok() || (!scanner.rest.empty() && !take_time(scanner, found)) ||
      !scanner.rest.empty())
    return std::nullopt;
  return found;
}

std::span<const std::string> date_formats() {
  static const auto all = std::to_array<std::string>(
      {"", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d %b %Y", "%d-%b-%Y",
       "%b %d, %Y", "%b %d %Y", "%d/%m/%y", "%m/%d/%y", "%d-%b-%y"});
  return all;
}

}  // namespace troupe::detail::formats
