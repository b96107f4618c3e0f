// Arrow parses JSON. This code infers lossless types, and checks each object against them.
#pragma once

#include "troupe/detail/formats/byte_stream.hpp"
#include "troupe/detail/formats/csv.hpp"

namespace troupe::detail::formats {

enum class json_layout : std::uint8_t {
  lines,
  objects,  ///< Objects that may span lines.
  array,
};

struct json_format {
  table columns{};
  bool has_others = false;  ///< Whether the objects may have keys that are not read.
  json_layout layout{};
};

/// Throws `input_error`. With `wanted`, it leaves the other keys out.
json_format survey_json(const std::vector<file_entry>& files, const declared_types& types,
                        const std::vector<std::string>& wanted);
/// The columns' types, without the flags that only the parser needs.
table types_in(const json_format& format);
json_layout layout_of_json(byte_stream& text);
/// The bytes up to the end of the object that reaches `at_least`, or all if no other follows.
std::size_t size_of_objects(byte_stream& text, std::size_t at_least);
/// Whole objects. Throws `bad_text`.
table parse_json(std::string_view text, const json_format& format, bool ends_file);

/// An object on each line.
std::string json_rows(const table& columns);

}  // namespace troupe::detail::formats
