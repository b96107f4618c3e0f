#include "troupe/detail/formats/text_file.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>

#include "troupe/errors.hpp"

namespace troupe::detail {

opened_file open_unpacked(const std::string& file) {
  std::unique_ptr<byte_stream> bytes = open_file(file);
  const byte_stream* const bottom = bytes.get();
  bytes = decompressed(std::move(bytes));
  const bool is_plain = bytes.get() == bottom;
  return {std::move(bytes), is_plain};
}

opened_file open_text(const std::string& file) {
  auto [bytes, is_plain] = open_unpacked(file);
  const byte_stream* const encoded = bytes.get();
  bytes = as_utf8(std::move(bytes));
  is_plain = is_plain && bytes.get() == encoded;
  return {std::move(bytes), is_plain};
}

std::uint64_t size_of_file(const std::string& file) {
  std::error_code failure;
  const std::uint64_t size = std::filesystem::file_size(file, failure);
  if (failure) throw input_error{fmt::format("{}: {}", file, failure.message())};
  return size;
}

std::string location(const std::string& file, std::uint64_t offset) {
  const std::unique_ptr<byte_stream> text = open_text(file).bytes;
  std::uint64_t line = 1;
  for (char previous = 0; offset > 0 && !text->peek().empty();) {
    const std::string_view part = text->peek().substr(0, offset);
    for (const char next : part) {
      line += next == '\r' || (next == '\n' && previous != '\r');
      previous = next;
    }
    text->consume(part.size());
    offset -= part.size();
  }
  return fmt::format("{}:{}", text->name(), line);
}

void parse_located(const std::string& file, std::uint64_t offset, std::string_view text,
                   function_ref<void()> parse) {
  try {
    parse();
  } catch (const bad_text& bad) {
    throw input_error{fmt::format("{}: {}", location(file, offset + (bad.at - text.data())), bad.problem)};
  }
}

void require_utf8(std::string_view text) {
  if (simdjson::validate_utf8(text)) return;
  while (true) {
    const std::string_view line = take_line(text);
    if (!simdjson::validate_utf8(line))
      throw bad_text{line.data(), "this is not UTF-8: save the file as that"};
  }
}

std::string shown(std::string_view cell) {
  std::size_t length = std::min<std::size_t>(cell.size(), 60);
  while (length < cell.size() && (cell[length] & 0xc0) == 0x80) ++length;
  std::string start{cell.substr(0, length)};
  std::ranges::replace_if(
      start, [](unsigned char c) { return c < ' ' && c != '\t'; }, '?');
  return fmt::format("'{}{}'", start, length < cell.size() ? "..." : "");
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, find_line_ending(text));
  if (line.size() > line_bytes_max)
    throw bad_text{line.data(), fmt::format("the line is longer than {} MiB", line_bytes_max >> 20)};
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return line;
}

}  // namespace troupe::detail
