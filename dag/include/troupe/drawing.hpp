#pragma once

#include <filesystem>
#include <string>

#include "troupe/node.hpp"

namespace troupe {

/// `root` and all that it depends on, in Graphviz's language. Drawing starts nothing and needs no cluster.
std::string to_dot(const any_node& root);

/// Writes the same graph in the format that the extension names: `.dot`, `.svg`, `.png` or `.json`. Throws
/// `input_error` for any other, and if the file cannot be written.
void save_drawing(const any_node& root, const std::filesystem::path& file);

}  // namespace troupe
