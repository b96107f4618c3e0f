#pragma once

// How drawings put kinds and figures into words.

#include <cstdint>
#include <string>
#include <string_view>

#include "troupe/detail/dag/graph.hpp"

namespace troupe::detail::dag {

/// Part of the JSON format.
std::string_view kind_name(vertex_kind kind);

/// Such as `1 call` or `3 calls`.
std::string counted(std::int64_t count, std::string_view one, std::string_view many);

/// Such as `41 µs on 5f0c19ab`.
std::string where_and_how_long(const run_figures& ran);

/// Such as `✗ failed, 3 retries`, or empty if all went well.
std::string trouble(const run_figures& ran);

}  // namespace troupe::detail::dag
