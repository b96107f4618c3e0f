#pragma once

#include <string>

#include "troupe/number.hpp"

namespace troupe {

struct drawing_options {
  /// `built`, a pass's name, `optimized`, `compiled` or `executed`. The default is `built` for a node, and
  /// for a plan the stage that it runs.
  std::string stage{};
  /// Marks what differs from the stage before; for `optimized` and `executed`, from `built`.
  bool diff = false;
  /// Only the node of this name, and what it depends on.
  std::string root{};
  /// Only the nodes within `depth` edges of the node of this name.
  std::string around{};
  number<int> depth = 1;
  /// Draws repeated structure in full.
  bool expand = false;
  /// Only the calls on the critical path.
  bool critical = false;
  /// What the fills show: `time`, `node` or `state`. The default is `time` where times differ, or else
  /// `node`.
  std::string color{};
};

}  // namespace troupe
