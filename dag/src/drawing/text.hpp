#pragma once

// Makes a user's text safe to put in a drawing, where it must show as it is and mean nothing to Graphviz.

#include <string>
#include <string_view>
#include <vector>

namespace troupe::detail::dag {

/// The non-blank lines of `text`, as valid UTF-8 without control characters, cut to fit a label.
std::vector<std::string> printable_lines(std::string_view text);

/// The whole text, with visible symbols in place of line breaks and terminal control characters.
std::string one_line(std::string_view text);

/// One printable line as text in a label, plain or HTML-like. Graphviz expands entities and `\N` in both.
std::string escaped(std::string_view line);

std::string plain_label(std::string_view text);

}  // namespace troupe::detail::dag
