#pragma once

namespace troupe {

/// Specialise this to pass a type that troupe cannot encode by itself. It converts to and from any type
/// that troupe can:
///
///     template <>
///     struct troupe::codec<colour> {
///       static std::string encode(const colour& c) { return c.hex(); }
///       static colour decode(std::string hex) { return colour::from_hex(hex); }
///     };
template <class T>
struct codec;

}  // namespace troupe
