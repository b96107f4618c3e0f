#pragma once

#include <filesystem>
#include <string>

#include "troupe/drawing_options.hpp"
#include "troupe/plan.hpp"

namespace troupe {

/// `root` and all that it depends on, in Graphviz's language. Drawing starts nothing and needs no cluster.
std::string to_dot(const any_node& root, const drawing_options& options = {});
std::string to_dot(const any_plan& plan, const drawing_options& options = {});

/// Writes the same graph in the format that the extension names: `.dot`, `.svg`, `.png`, `.json` or `.html`.
/// Throws `input_error` for any other, and if the file cannot be written.
void save_drawing(const any_node& root, const std::filesystem::path& file,
                  const drawing_options& options = {});
void save_drawing(const any_plan& plan, const std::filesystem::path& file,
                  const drawing_options& options = {});

}  // namespace troupe
