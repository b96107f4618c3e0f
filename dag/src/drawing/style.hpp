#pragma once

#include "drawing/graphviz.hpp"
#include "scenes/scene.hpp"

namespace troupe::detail::dag {

enum class heading : bool { legend_only, whole };

/// Makes a shape for each box and an edge for each arrow. Words or line styles repeat whatever colours say.
figure styled(const scene& drawn, heading top = heading::whole);

}  // namespace troupe::detail::dag
