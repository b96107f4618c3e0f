#pragma once

#include "drawing/label.hpp"
#include "drawing/palette.hpp"

namespace troupe::detail::dag {

/// A few lines that describe the scene: its stage, what changed, and what ran.
std::vector<std::string> captions_of(const scene& drawn);

void add_heading(label& text, const scene& drawn);

void add_legend(label& text, const scene& drawn, const box_fills& fills);

}  // namespace troupe::detail::dag
