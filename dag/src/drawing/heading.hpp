#pragma once

#include "drawing/label.hpp"
#include "drawing/palette.hpp"

namespace troupe::detail::dag {

/// What the scene is, in a line or a few: its stage, what changed, and what ran.
std::vector<std::string> captions_of(const scene& drawn);

/// The title, the captions, and what became of the passes.
void add_heading(label& text, const scene& drawn);

/// Explains the shapes and colours that the scene uses.
void add_legend(label& text, const scene& drawn, const node_colours& colours);

}  // namespace troupe::detail::dag
