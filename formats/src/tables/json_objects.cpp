#include "tables/json_objects.hpp"

#include <fmt/format.h>

#include <utility>

#include "troupe/detail/formats/text_file.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::formats {
namespace {

constexpr int nesting_max = 64;
constexpr std::string_view json_spaces = " \t\r\n";
constexpr std::size_t nowhere = std::string_view::npos;

/// Past the brace that closes the object at `start`, or nowhere.
std::size_t end_of_object(std::string_view text, std::size_t start) {
  for (std::size_t at = start, depth = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      while (++at < text.size() && text[at] != '"') at += text[at] == '\\' ? 1 : 0;
    } else if (text[at] == '{') {
      ++depth;
    } else if (text[at] == '}' && --depth == 0) {
      return at + 1;
    }
  }
  return nowhere;
}

std::string complaint(simdjson::error_code failure, std::string_view object, json_layout layout) {
  if (failure == simdjson::DEPTH_ERROR)
    return fmt::format("the object is nested more than {} deep", nesting_max);
  if (failure == simdjson::STRING_ERROR) return "a string has an escape that is no character";
  if (failure == simdjson::NUMBER_ERROR || failure == simdjson::NUMBER_OUT_OF_RANGE)
    return "a number is malformed, or too large for 64 bits: write a long id as a string";
  return fmt::format("each {} must be one whole JSON object, with no comment, NaN or final comma: {}",
                     layout == json_layout::lines ? "line" : "row", shown(object));
}

/// Empty at the end.
std::string_view take_object(std::string_view& text, json_layout layout, bool ends_file) {
  const std::size_t start = text.find_first_not_of(layout == json_layout::array ? " \t\r\n,[]" : json_spaces);
  if (start == nowhere) return {};
  text.remove_prefix(start);
  if (layout == json_layout::lines) return take_line(text);
  const std::size_t end =
      text.front() == '{' ? end_of_object(text, 0) : std::min(find_line_ending(text), text.find(','));
  if (end == nowhere && !ends_file) return {};
  const std::size_t size = std::clamp<std::size_t>(end, 1, text.size());
  return std::exchange(text, text.substr(size)).substr(0, size);
}

}  // namespace

json_layout layout_in(std::string_view head) {
  head.remove_prefix(std::min(head.find_first_not_of(json_spaces), head.size()));
  if (head.starts_with('[')) return json_layout::array;
  const std::string_view line = head.substr(0, find_line_ending(head));
  return head.starts_with('{') && line.size() < head.size() && end_of_object(line, 0) == nowhere
             ? json_layout::objects
             : json_layout::lines;
}

json_layout layout_of_json(byte_stream& text) {
  return layout_in(text.peek(1 << 16));
}

std::size_t size_of_objects(byte_stream& text, std::size_t at_least) {
  for (std::size_t end = 0, beyond = 1 << 12;; beyond *= 2) {
    const std::string_view seen = text.peek(at_least + beyond);
    for (std::size_t next = 0; (next = seen.find('{', end)) != nowhere;) {
      if (end >= at_least) return end;
      next = end_of_object(seen, next);
      if (next == nowhere) break;
      end = next;
    }
    if (seen.size() < at_least + beyond) return seen.size();
    if (beyond > line_bytes_max)
      text.fail(fmt::format("an object is longer than {} MiB", line_bytes_max >> 20));
  }
}

void each_object(std::string_view text, json_layout layout, bool ends_file,
                 function_ref<void(json, std::string_view)> use) {
  simdjson::dom::parser parser;
  if (parser.allocate(0, nesting_max + 1) != simdjson::SUCCESS) throw std::bad_alloc{};
  const char* const last = text.data() + std::min(text.find_last_not_of(json_spaces), text.size());
  const bool is_cut = layout == json_layout::array && ends_file && (last == text.end() || *last != ']');
  for (std::string_view object; !(object = take_object(text, layout, ends_file)).empty();) {
    json row;
    const simdjson::error_code failure = parser.parse(object.data(), object.size()).get(row);
    if (failure != simdjson::SUCCESS || !row.is_object())
      throw bad_text{object.data(), complaint(failure, object, layout)};
    use(row, object);
  }
  if (is_cut) throw bad_text{last, "the array is never closed, so the file may have been cut short"};
}

void append_json_text(std::string& out, std::string_view text) {
  if (!simdjson::validate_utf8(text)) throw input_error{"JSON cannot hold bytes that are not UTF-8"};
  out += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') out += '\\';
    if (static_cast<unsigned char>(c) < ' ') {
      out += c == '\n' ? "\\n" : fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  out += '"';
}

}  // namespace troupe::detail::formats
