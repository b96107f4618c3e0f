#pragma once

#include "troupe/detail/serving.hpp"

namespace troupe::detail {

inline constexpr std::size_t json_depth_max = 64;

class input_mismatch : public input_error {
public:
  /// `where` is a path such as `items[2].price`, or empty for the whole body.
  input_mismatch(std::string where, const std::string& problem)
      : input_error{(where.empty() ? "the body" : where) + ' ' + problem}, field{std::move(where)} {}

  std::string field;
};

/// A route's inputs: the raw request, or else its JSON body, or else its form or binary body together with
/// its query, or else its query. Throws `input_mismatch`.
std::vector<argument> inputs_from(const route_signature& route, const http_request& request);

}  // namespace troupe::detail
