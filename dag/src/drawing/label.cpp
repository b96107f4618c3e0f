#include "drawing/label.hpp"

#include <fmt/format.h>

#include "drawing/text.hpp"

namespace troupe::detail::dag {
namespace {

constexpr std::size_t wrapped_width = 56;

std::string set_in(const type_style& type, const std::string& line) {
  return fmt::format(R"(<font point-size="{}" color="{}">{}</font>)", type.points, type.colour,
                     type.bold ? "<b>" + escaped(line) + "</b>" : escaped(line));
}

}  // namespace

void label::add(const type_style& type, std::string_view text) {
  for (const std::string& line : printable_lines(text))
    rows_ += fmt::format("<tr><td>{}</td></tr>", set_in(type, line));
}

void label::add_wrapped(const type_style& type, std::string_view text) {
  std::string lines{text};
  for (std::size_t start = 0; start + wrapped_width < lines.size();) {
    const std::size_t gap = lines.rfind(' ', start + wrapped_width);
    if (gap == std::string::npos || gap < start) break;
    lines[gap] = '\n';
    start = gap + 1;
  }
  add(type, lines);
}

void label::add_swatches(const std::vector<swatch>& row) {
  if (row.empty()) return;
  rows_ += R"(<tr><td><table border="0" cellspacing="4" cellpadding="3"><tr>)";
  for (const auto& [text, fill] : row)
    rows_ += fmt::format(R"(<td bgcolor="{}">{}</td>)", fill, set_in({}, one_line(text)));
  rows_ += "</tr></table></td></tr>";
}

void label::add_gap() {
  rows_ += R"(<tr><td height="10"></td></tr>)";
}

attribute label::finish() const {
  if (rows_.empty()) return {"label", ""};
  return {"label", R"(<table border="0" cellspacing="0" cellpadding="1">)" + rows_ + "</table>", true};
}

}  // namespace troupe::detail::dag
