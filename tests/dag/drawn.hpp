#pragma once

#include <graphviz/cgraph.h>

#include <catch2/catch.hpp>
#include <memory>
#include <string>

#include "support/helpers.hpp"
#include "troupe/drawing.hpp"

namespace troupe::test {

using counts = std::pair<int, int>;

/// Nodes and edges, as Graphviz's own parser counts them.
inline counts parsed(const std::string& dot) {
  const std::unique_ptr<Agraph_t, decltype(&agclose)> graph{agmemread(dot.c_str()), &agclose};
  REQUIRE(graph);
  return {agnnodes(graph.get()), agnedges(graph.get())};
}

inline int occurrences(std::string_view text, std::string_view part) {
  int count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

/// Of a node or a plan.
template <class Drawn>
std::string rendered(const Drawn& drawn, const std::string& format, const drawing_options& options = {}) {
  const scratch_folder folder;
  save_drawing(drawn, folder / ("drawing." + format), options);
  return read_file(folder / ("drawing." + format));
}

}  // namespace troupe::test
