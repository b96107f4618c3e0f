#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "troupe/detail/dag/graph.hpp"

namespace troupe::detail::dag {

enum class format : std::uint8_t { dot, svg, png, json };

/// Throws `input_error`, listing the formats there are.
format format_named(std::string_view name);

/// The same graph always gives the same text. Throws `input_error` for a picture of a graph that is too large
/// to lay out; DOT and JSON have no limit.
std::string render(const graph& drawn, format as);

/// Writes the format that the file's extension names. Throws `input_error` if it cannot.
void render_to_file(const graph& drawn, const std::filesystem::path& file);

}  // namespace troupe::detail::dag
