#pragma once

#include "drawing/graphviz.hpp"
#include "scenes/scene.hpp"

namespace troupe::detail::dag {

enum class heading : bool { legend_only, whole };

/// One shape for each box and one arrow for each arrow. Whatever a colour says is also said in words or by a
/// line's style.
figure styled(const scene& drawn, heading top = heading::whole);

}  // namespace troupe::detail::dag
