#pragma once

// Makes a user's text safe to put in a drawing, where it must show as it is and mean nothing to Graphviz.

#include <string>
#include <string_view>
#include <vector>

namespace troupe::detail::dag {

/// Valid UTF-8 without control characters, split at line breaks, and cut to a size that a label can hold.
/// Blank lines are left out.
std::vector<std::string> printable_lines(std::string_view text);

/// The whole text, with signs in place of line breaks and of all that could steer a terminal.
std::string one_line(std::string_view text);

/// One printable line as text in a label, plain or HTML-like. Graphviz expands entities and `\N` in both.
std::string escaped(std::string_view line);

/// Any text as the value of a plain `label` attribute.
std::string plain_label(std::string_view text);

}  // namespace troupe::detail::dag
