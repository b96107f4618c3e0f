#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "troupe/detail/dag/history.hpp"
#include "troupe/drawing_options.hpp"

namespace troupe::detail::dag {

enum class format : std::uint8_t { dot, svg, png, json, html };

/// Both throw `input_error`, listing the formats there are.
format format_named(std::string_view name);
format format_of(const std::filesystem::path& file);

/// Another job's graph, to compare with.
struct baseline {
  std::string name{};
  graph_record record{};
};

/// The same record always gives the same text. Throws `input_error`, listing the valid choices, for an option
/// that matches nothing, and for a picture that is too large to lay out.
std::string render(const graph_record& drawn, format as, const drawing_options& options = {},
                   const baseline* against = nullptr);

class bound;
class program;

/// Like `render`, with the default stage for a node or for a plan.
std::string draw_as(const bound& root, format as, const drawing_options& options);
std::string draw_as(const program& plan, format as, drawing_options options);

/// Throws `input_error` if the file cannot be written.
void write_drawing(const std::filesystem::path& file, std::string_view bytes);

}  // namespace troupe::detail::dag
