#pragma once

#include <string_view>

#include "troupe/detail/serving.hpp"

namespace troupe::detail {

/// Built-in routes are always served under this prefix, and without it unless the program has that path.
inline constexpr std::string_view built_in_prefix = "/-";
inline constexpr std::string_view health_path = "/healthz";
inline constexpr std::string_view openapi_path = "/openapi.json";

/// Throws `input_error` for a path that is wrong or repeated, and for a type that HTTP cannot carry.
void check_signatures(const std::vector<route_signature>& signatures);

bool takes_request(const route_signature& route);
bool is_exchange(const route_signature& route);
/// A list around a lone tensor looks like a first dimension of 1, so it is read as that dimension.
bool takes_lone_tensor(const route_signature& route);
bool streams(const route_signature& route);
/// The input's name, or else its position from 0.
std::string name_of_input(const route_signature& route, std::size_t position);
std::vector<std::string_view> fields_of(const shape& record);
/// Whether a map with such keys is a JSON object, and not a list of pairs.
bool is_object_key(const shape& key);
bool is_real(dtype type);

/// Calls `use` with a zero of the type. It is not for `float16`.
template <class Use>
decltype(auto) with_zero_of(dtype type, const Use& use) {
  switch (type) {
    case dtype::boolean: return use(false);
    case dtype::int8: return use(std::int8_t{});
    case dtype::int16: return use(std::int16_t{});
    case dtype::int32: return use(std::int32_t{});
    case dtype::int64: return use(std::int64_t{});
    case dtype::uint8: return use(std::uint8_t{});
    case dtype::uint16: return use(std::uint16_t{});
    case dtype::uint32: return use(std::uint32_t{});
    case dtype::uint64: return use(std::uint64_t{});
    case dtype::float32: return use(float{});
    case dtype::float64: return use(double{});
    default: throw error{"JSON cannot carry float16"};
  }
}

}  // namespace troupe::detail
