#pragma once

#include <nlohmann/json.hpp>

#include "troupe/detail/serving.hpp"

namespace troupe::detail {

/// Throws `error` if the value is not of that shape, or has no form in JSON.
nlohmann::ordered_json json_of(std::span<const shape> shapes, shape_index type, const value& encoded);

/// Bytes that are not UTF-8 become replacement characters.
inline std::string dumped(const nlohmann::ordered_json& document) {
  return document.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace troupe::detail
