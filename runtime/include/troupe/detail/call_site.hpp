#pragma once

#include <cstdint>
#include <source_location>
#include <string>
#include <string_view>

#include "troupe/codec.hpp"

namespace troupe::detail {

/// Text that is as cheap to pass as a pointer, since a copy of it is kept for ever.
class interned_text {
public:
  interned_text() = default;
  explicit interned_text(std::string_view text);

  const char* c_str() const { return text_; }
  bool empty() const { return *text_ == '\0'; }

private:
  const char* text_ = "";
};

/// A line of the user's program. It is as cheap to pass as a pointer, since its text lasts for ever.
class call_site {
public:
  call_site() = default;
  explicit call_site(const std::source_location& where) : file_{where.file_name()}, line_{where.line()} {}
  /// Keeps a copy of text such as `main.py:12`.
  explicit call_site(std::string_view text) : file_{interned_text{text}.c_str()} {}

  /// Without the file's folders. Empty if it is not known.
  std::string text() const;
  /// Differs between sites, within one process.
  std::uint64_t identity() const {
    return reinterpret_cast<std::uintptr_t>(file_) ^ (std::uint64_t{line_} << 44);
  }

private:
  const char* file_ = "";
  std::uint32_t line_ = 0;  ///< 0 if it is part of `file_`.
};

}  // namespace troupe::detail

template <>
struct troupe::codec<troupe::detail::call_site> {
  static std::string encode(const detail::call_site& site) { return site.text(); }
  static detail::call_site decode(const std::string& text) { return detail::call_site{text}; }
};

template <>
struct troupe::codec<troupe::detail::interned_text> {
  static std::string encode(const detail::interned_text& text) { return text.c_str(); }
  static detail::interned_text decode(const std::string& text) { return detail::interned_text{text}; }
};
