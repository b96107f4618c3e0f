#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace troupe::graph::internal {

/// The fields that lines leave out, as the text that they would hold.
struct line_defaults {
  using field = std::optional<std::string>;

  field type{};
  field weight{};
  std::vector<field> feature_types{};
  std::vector<field> feature_lengths{};
};

struct edgelist_options {
  /// From the keywords of DeepGNN's decoder, as JSON or empty. Throws `input_error`.
  explicit edgelist_options(const std::string& json);

  line_defaults nodes;
  line_defaults edges;
  line_defaults::field created;
  line_defaults::field removed;
  std::optional<bool> is_temporal;
  char delimiter = ',';
  char length_delimiter = '/';
  char escape = '\\';
};

}  // namespace troupe::graph::internal
