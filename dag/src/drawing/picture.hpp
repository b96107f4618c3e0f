#pragma once

#include <cstddef>
#include <string>

#include "drawing/style.hpp"

namespace troupe::detail::dag {

/// A layout cannot be interrupted, and its time grows faster than its size.
inline constexpr std::size_t layout_size_max = 5'000;

/// The boxes, plus one for each row that each arrow crosses: Graphviz places a hidden node there.
std::size_t layout_size(const scene& drawn);

/// `format` is `svg` or `png`. Throws `input_error` for a scene that is too large.
std::string picture(const scene& drawn, const std::string& format, heading top = heading::whole);

}  // namespace troupe::detail::dag
