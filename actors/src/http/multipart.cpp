#include "http/multipart.hpp"

#include <fmt/core.h>

#include <boost/beast/http/rfc7230.hpp>
#include <cstring>
#include <optional>

#include "http/binary_values.hpp"
#include "http/json_input.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t form_parts_max = 1000;
constexpr std::size_t boundary_bytes_max = 70;
constexpr std::string_view line_end = "\r\n";

std::optional<std::string> parameter_in(std::string_view header, std::string_view wanted) {
  header.remove_prefix(std::min(header.find(';'), header.size()));
  for (const auto& [name, content] : boost::beast::http::param_list{header}) {
    if (boost::beast::iequals(name, wanted)) return std::string{content};
  }
  return std::nullopt;
}

/// Splits `text` at the first `separator`, which it drops, and returns the front.
std::string_view take_through(std::string_view& text, std::string_view separator) {
  // This takes linear time whatever the content is, and `find` does not.
  const auto* const found =
      static_cast<const char*>(memmem(text.data(), text.size(), separator.data(), separator.size()));
  if (!found) throw input_mismatch{"", "is a form that ends before its last boundary"};
  const std::string_view front{text.data(), found};
  text.remove_prefix(front.size() + separator.size());
  return front;
}

form_part part_from(std::string_view& rest, std::string_view delimiter) {
  form_part part;
  for (std::string_view line; !(line = take_through(rest, line_end)).empty();) {
    const std::string_view name = line.substr(0, line.find(':'));
    line.remove_prefix(std::min(name.size() + 1, line.size()));
    if (boost::beast::iequals(name, "content-type")) part.media_type = media_type_in(line);
    if (!boost::beast::iequals(name, "content-disposition")) continue;
    part.name = parameter_in(line, "name").value_or("");
    part.is_file = parameter_in(line, "filename").has_value();
  }
  part.content = take_through(rest, delimiter);
  return part;
}

}  // namespace

std::vector<form_part> parts_of_form(std::string_view content_type, std::string_view body) {
  const std::string boundary = parameter_in(content_type, "boundary").value_or("");
  if (boundary.empty() || boundary.size() > boundary_bytes_max)
    throw input_mismatch{"", "is a form whose Content-Type lacks a boundary of 1 to 70 characters"};
  const std::string delimiter = fmt::format("{}--{}", line_end, boundary);
  take_through(body, std::string_view{delimiter}.substr(line_end.size()));
  std::vector<form_part> parts;
  while (!body.starts_with("--")) {
    if (parts.size() == form_parts_max)
      throw input_mismatch{"", fmt::format("is a form of over {} parts", form_parts_max)};
    take_through(body, line_end);
    parts.push_back(part_from(body, delimiter));
  }
  return parts;
}

}  // namespace troupe::detail
