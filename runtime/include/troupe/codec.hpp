#pragma once

#include <chrono>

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

template <class Count, class Period>
struct codec<std::chrono::duration<Count, Period>> {
  static Count encode(std::chrono::duration<Count, Period> time) { return time.count(); }
  static auto decode(Count count) { return std::chrono::duration<Count, Period>{count}; }
};

}  // namespace troupe
