#include "drawing/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <iterator>

namespace troupe::detail::dag {
namespace {

namespace utf = boost::locale::utf;
using utf8 = utf::utf_traits<char>;

constexpr std::size_t line_characters_max = 80;
constexpr std::size_t lines_max = 12;
constexpr utf::code_point replacement_character = 0xFFFD;
constexpr utf::code_point control_pictures = 0x2400;

/// Removes the first character, or the first byte if that begins no character.
utf::code_point take_character(std::string_view& text) {
  const char* end = text.data();
  const utf::code_point character = utf8::decode(end, text.data() + text.size());
  const bool valid = character != utf::illegal && character != utf::incomplete;
  text.remove_prefix(valid ? end - text.data() : 1);
  return valid ? character : replacement_character;
}

/// XML, and so SVG, forbids most control characters and two non-characters, even when escaped.
utf::code_point printable(utf::code_point character) {
  if (character < ' ') return control_pictures + character;
  const bool unprintable =
      (character >= 0x7F && character <= 0x9F) || character == 0xFFFE || character == 0xFFFF;
  return unprintable ? replacement_character : character;
}

std::string printable_line(std::string_view text, std::size_t characters_max) {
  std::string line;
  for (std::size_t count = 0; count < characters_max && !text.empty(); ++count) {
    utf8::encode(printable(take_character(text)), std::back_inserter(line));
  }
  return text.empty() ? line : line + "…";
}

}  // namespace

std::vector<std::string> printable_lines(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty() && lines.size() < lines_max) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    if (line.find_first_not_of(' ') != std::string_view::npos)
      lines.push_back(printable_line(line, line_characters_max));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  if (!text.empty()) lines.emplace_back("…");
  return lines;
}

std::string one_line(std::string_view text) {
  return printable_line(text, text.size());
}

std::string escaped(std::string_view line) {
  std::string out;
  for (const char c : line) {
    switch (c) {
      case '\\': out += "\\\\"; break;
      case '&': out += "&amp;"; break;
      case '<': out += "&lt;"; break;
      case '>': out += "&gt;"; break;
      case ']':
        out += out.find_first_not_of(' ') == std::string::npos ? "&#93;" : "]";
        break;  // Graphviz fails on `]` alone.
      default: out += c;
    }
  }
  return out;
}

std::string plain_label(std::string_view text) {
  std::vector<std::string> lines = printable_lines(text);
  for (std::string& line : lines) line = escaped(line);
  return fmt::to_string(fmt::join(lines, "\\n"));
}

}  // namespace troupe::detail::dag
