#pragma once

// The format is described in docs/drawing.md.

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "scenes/scene.hpp"

namespace troupe::detail::dag {

using json = nlohmann::ordered_json;

json as_json(const box& drawn);
json as_json(const single_call& call);

/// Indented. Bytes that are not UTF-8 are replaced.
std::string text_of(const json& whole);
std::string write_json(const scene& drawn);
std::string write_json(const optimization_report& report);

}  // namespace troupe::detail::dag
