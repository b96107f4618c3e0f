#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace troupe::detail::dag {

struct attribute {
  std::string name{};
  std::string value{};
  bool markup = false;  ///< Whether the value is an HTML-like label.
};

using attributes = std::vector<attribute>;

/// A directed graph in Graphviz's terms, as plain data.
struct figure {
  struct shape {
    std::string id{};
    attributes style{};
    std::optional<std::size_t> frame{};  ///< A position in `frames`.
  };
  struct arrow {
    std::size_t from = 0;  ///< A position in `shapes`.
    std::size_t to = 0;
    attributes style{};
  };

  attributes style{};
  attributes shape_defaults{};
  attributes arrow_defaults{};
  std::vector<shape> shapes{};
  std::vector<arrow> arrows{};
  std::vector<attributes> frames{};
};

// Graphviz keeps global state, so these functions run one at a time.

std::string write_dot(const figure& drawn);

std::string write_picture(const figure& drawn, const std::string& format);

}  // namespace troupe::detail::dag
