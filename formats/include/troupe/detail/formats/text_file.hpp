#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "troupe/detail/formats/byte_stream.hpp"
#include "troupe/detail/function_ref.hpp"

namespace troupe::detail {

inline constexpr std::size_t line_bytes_max = std::size_t{64} << 20;

/// The message for a missing path. A job's current folder may not be the one that its user expects.
std::string absence_of(const std::filesystem::path& path);

struct opened_file {
  std::unique_ptr<byte_stream> bytes;
  bool is_plain;  ///< Whether skipping is cheap.
};

// A file is a path or a URL.
opened_file open_unpacked(const std::string& file);
opened_file open_text(const std::string& file);

/// Of a local file. Throws `input_error` if it is missing.
std::uint64_t size_of_file(const std::string& file);

/// Thrown by a parser, which knows neither its file nor its line.
struct bad_text {
  const char* at;
  std::string problem;
};

/// Runs `parse` on text that lies at `offset` in `file`, and turns a `bad_text` into an `input_error`.
void parse_located(const std::string& file, std::uint64_t offset, std::string_view text,
                   function_ref<void()> parse);

void require_utf8(std::string_view text);

/// `FILE:LINE`. Finding the line takes reading the file up to there.
std::string location(const std::string& file, std::uint64_t offset);

std::string shown(std::string_view cell);

/// Takes the first line off `text`, and returns it without its ending. Throws `bad_text` if it is too long.
std::string_view take_line(std::string_view& text);

inline bool is_blank(std::string_view line) {
  return line.find_first_not_of(" \t") == std::string_view::npos;
}

}  // namespace troupe::detail
