#pragma once

// Numbers as HTTP carries them outside JSON: raw little-endian bytes, npy files and base64.

#include <optional>
#include <string>
#include <string_view>

#include "troupe/detail/serving.hpp"

namespace troupe::detail {

inline constexpr const char* raw_media_type = "application/octet-stream";
inline constexpr const char* npy_media_type = "application/x-npy";

/// In lower case, and without parameters.
std::string media_type_in(std::string_view content_type);
/// Whether a body of that type is something other than text, JSON or a form.
bool is_binary(std::string_view media_type);
bool starts_as_npy(std::string_view bytes);

/// A tensor or a vector of numbers, also inside an `optional`. Otherwise null.
const shape* numbers_in(std::span<const shape> shapes, shape_index type);
/// Whether bytes of any meaning will do for it. Wider numbers in a vector come only as JSON or npy.
bool takes_raw(const shape& numbers);

/// Throws `input_error` with the rest of a sentence about the bytes. A vector of bytes takes an npy file as
/// those bytes, unless `is_npy`.
void write_binary(const shape& numbers, std::string_view bytes, bool is_npy, writer out);

/// Takes both alphabets, line breaks, missing padding and a `data:` URL. Returns nothing for other text.
std::optional<std::string> from_base64(std::string_view text);

/// Nothing unless the route's result is numbers, and `accept` asks for them raw or as npy ahead of JSON.
std::optional<http_response> binary_response(const route_signature& route, const value& result,
                                             std::string_view accept);

}  // namespace troupe::detail
