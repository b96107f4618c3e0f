#include "troupe/detail/formats/cells.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <charconv>
#include <cmath>

namespace troupe::detail::formats {
namespace {

constexpr std::int64_t exact_real_max = std::int64_t{1} << 53;

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool all_digits(std::string_view text) {
  return std::ranges::all_of(text, is_digit);
}

std::string_view without_sign(std::string_view cell) {
  return cell.substr(cell.starts_with('-') || cell.starts_with('+') ? 1 : 0);
}

/// It has a leading zero, or is written like a telephone number.
bool looks_like_id(std::string_view cell) {
  const std::string_view digits = without_sign(cell);
  if (digits.size() > 1 && digits[0] == '0' && is_digit(digits[1])) return true;
  return cell.starts_with('+') && digits.size() > 7 && all_digits(digits);
}

std::optional<std::int64_t> plain_integer(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  return failure == std::errc{} && end == text.end() ? std::optional{number} : std::nullopt;
}

std::optional<double> plain_real(std::string_view text, bool may_round) {
  double number = 0;
  const auto [end, failure] = fast_float::from_chars(text.begin(), text.end(), number);
  if (failure != std::errc{} || end != text.end()) return std::nullopt;
  if (!(std::abs(number) >= exact_real_max)) return number;
  if (std::isinf(number) && is_digit(text.back())) return std::nullopt;
  if (may_round || !all_digits(without_sign(text))) return number;
  return plain_integer(without_sign(text)) == exact_real_max ? std::optional{number} : std::nullopt;
}

}  // namespace

std::string plainly_written(std::string_view cell, char decimal) {
  const char grouping = decimal == '.' ? ',' : '.';
  for (const std::string_view no_break_space : {"\u00A0", "\u202F"}) {
    if (cell.find(no_break_space) != std::string_view::npos && cell.find(grouping) == std::string_view::npos)
      return plainly_written(
          boost::replace_all_copy(std::string{cell}, no_break_space, std::string{grouping}), decimal);
  }
  const std::string_view number = without_sign(cell);
  if (without_sign(number) != number) return {};
  const std::string_view whole = number.substr(0, number.find(decimal));
  if (number.find(grouping) != std::string_view::npos) {
    if (whole.size() % 4 == 0 || whole.starts_with('0') || number.rfind(grouping) >= whole.size()) return {};
    for (std::size_t i = 0; i < whole.size(); ++i) {
      if ((whole.size() - i) % 4 == 0 ? whole[i] != grouping : !is_digit(whole[i])) return {};
    }
  }
  std::string plain = cell.starts_with('-') ? "-" : "";
  for (const char c : number) {
    if (c != grouping) plain += c == decimal ? '.' : c;
  }
  return plain;
}

bool is_in_range(double number, std::string_view plain, const std::string& format) {
  if (format == "f") return std::isinf(number) || !std::isinf(static_cast<float>(number));
  if (!format.starts_with("d:")) return true;
  const int whole_digits = std::stoi(format.substr(2)) - std::stoi(format.substr(format.find(',') + 1));
  if (plain.find_first_of("eE") != std::string_view::npos)
    return std::abs(number) < std::pow(10.0, whole_digits);
  plain.remove_prefix(std::min(plain.find_first_not_of("-0"), plain.size()));
  return std::ssize(plain.substr(0, plain.find('.'))) <= std::max(whole_digits, 0);
}

bool is_number(std::string_view cell) {
  return parse_real(cell, '.', true) || parse_real(cell, ',', true);
}

bool needs_formula_guard(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("' \t\r\n"), text.size()));
  if (text.size() < 2 || text.find_first_of("=+-@") != 0) return false;
  if (text.front() == '=' || text.find_first_of("(|!") != std::string_view::npos) return true;
  // After a sign, a name is a reference to a cell.
  return text.front() != '@' && (std::isalpha(static_cast<unsigned char>(text[1])) != 0 ||
                                 text.find_first_of("=+-*/^&<>$", 1) != std::string_view::npos);
}

std::optional<bool> parse_truth(std::string_view cell) {
  if (cell.size() == 4 && boost::iequals(cell, "true", std::locale::classic())) return true;
  if (cell.size() == 5 && boost::iequals(cell, "false", std::locale::classic())) return false;
  return std::nullopt;
}

std::optional<std::int64_t> parse_integer(std::string_view cell, char decimal, bool is_declared) {
  if (!is_declared && looks_like_id(cell)) return std::nullopt;
  if (const auto number = plain_integer(cell)) return number;
  return plain_integer(plainly_written(cell, decimal));
}

std::optional<double> parse_real(std::string_view cell, char decimal, bool is_declared) {
  if (!is_declared && looks_like_id(cell)) return std::nullopt;
  if (const auto number = decimal == '.' ? plain_real(cell, is_declared) : std::nullopt) return number;
  return plain_real(plainly_written(cell, decimal), is_declared);
}

}  // namespace troupe::detail::formats
