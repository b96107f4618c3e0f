#include "troupe/detail/formats/type_names.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "troupe/errors.hpp"

namespace troupe::detail::formats {
namespace {

/// In the order of `dtype`.
constexpr std::string_view number_formats = "bcsilCSILefg";
constexpr int type_depth_max = 64;

struct spelling {
  std::string_view format;
  std::string_view name;
};

/// The first name of a format is the one that is printed.
constexpr auto plain_types = std::to_array<spelling>({{"n", "null"},
                                                      {"u", "string"},
                                                      {"U", "large_string"},
                                                      {"vu", "string_view"},
                                                      {"z", "binary"},
                                                      {"Z", "large_binary"},
                                                      {"vz", "binary_view"},
                                                      {"tdD", "date32"},
                                                      {"tdm", "date64"},
                                                      {"tts", "time32[s]"},
                                                      {"ttm", "time32[ms]"},
                                                      {"ttu", "time64[us]"},
                                                      {"ttn", "time64[ns]"},
                                                      {"tDs", "duration[s]"},
                                                      {"tDm", "duration[ms]"},
                                                      {"tDu", "duration[us]"},
                                                      {"tDn", "duration[ns]"},
                                                      {"tiM", "month_interval"},
                                                      {"tiD", "day_time_interval"},
                                                      {"tin", "month_day_nano_interval"},
                                                      {"+l", "list"},
                                                      {"+L", "large_list"},
                                                      {"+vl", "list_view"},
                                                      {"+vL", "large_list_view"},
                                                      {"+s", "struct"},
                                                      {"+m", "map"},
                                                      {"+r", "run_end_encoded"},
                                                      {"tdD", "date"},
                                                      {"tdD", "date32[day]"},
                                                      {"tdm", "date64[ms]"},
                                                      {"tsu:", "timestamp"},
                                                      {"e", "halffloat"},
                                                      {"f", "float"},
                                                      {"g", "double"}});

std::string_view unit_named(char unit) {
  return unit == 's' ? "s" : unit == 'm' ? "ms" : unit == 'u' ? "us" : "ns";
}

std::string name_of_format(const std::string& format) {
  if (format.starts_with("ts"))
    return fmt::format("timestamp[{}{}{}]", unit_named(format[2]), format.size() > 4 ? ", tz=" : "",
                       format.substr(4));
  if (format.starts_with("d:")) {
    const std::size_t comma = format.find(',');
    return fmt::format("decimal{}({}, {})", 8 * layout_of(format).width, format.substr(2, comma - 2),
                       std::stoi(format.substr(comma + 1)));
  }
  if (format.starts_with("w:")) return fmt::format("fixed_size_binary[{}]", format.substr(2));
  if (format.starts_with("+u")) return "union";
  if (const std::size_t index = number_formats.find(format);
      format.size() == 1 && index != std::string_view::npos)
    return std::string{name_of(static_cast<dtype>(index))};
  const auto* found = std::ranges::find(plain_types, format, &spelling::format);
  return found == plain_types.end() ? format : std::string{found->name};
}

std::string names_of_children(const array& parent, bool are_named) {
  std::vector<std::string> names;
  names.reserve(parent.children.size());
  for (const array& child : parent.children)
    names.push_back((are_named ? child.name + ": " : "") + type_name_of(child));
  return fmt::to_string(fmt::join(names, ", "));
}

std::string_view without_spaces(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

std::optional<array> parse_type(std::string_view name, int depth);

std::optional<table> parse_fields(std::string_view text, int depth) {
  table fields;
  for (std::size_t end = 0, start = 0, open = 0; end <= text.size(); ++end) {
    const char c = end < text.size() ? text[end] : ',';
    open += (c == '<' || c == '[' || c == '(') - (c == '>' || c == ']' || c == ')');
    if (c != ',' || open != 0) continue;
    const std::string_view part = text.substr(start, end - start);
    const std::size_t colon = part.substr(0, part.find_first_of("<[(")).find(':');
    const std::optional<array> type = parse_type(part.substr(colon + 1), depth + 1);
    if (!type) return std::nullopt;
    fields.push_back(named(*type, colon == std::string_view::npos
                                      ? "item"
                                      : std::string{without_spaces(part.substr(0, colon))}));
    start = end + 1;
  }
  return fields;
}

std::optional<array> parse_nested(std::string_view kind, table fields) {
  if (kind == "struct" && !fields.empty()) return typed("+s", std::move(fields));
  if (fields.size() != 1) return std::nullopt;
  if (kind == "list" || kind == "large_list") return typed(kind == "list" ? "+l" : "+L", std::move(fields));
  if (kind != "dictionary") return std::nullopt;
  array indices = typed("i");
  indices.dictionary = std::move(fields);
  return indices;
}

std::optional<array> parse_type(std::string_view name, int depth) {
  name = without_spaces(name);
  if (const std::size_t open = name.find('<');
      open != std::string_view::npos && name.ends_with('>') && depth < type_depth_max) {
    auto fields = parse_fields(name.substr(open + 1, name.size() - open - 2), depth);
    return fields ? parse_nested(name.substr(0, open), std::move(*fields)) : std::nullopt;
  }
  if (const std::optional<dtype> type = dtype_named(name)) return typed(format_of(*type));
  if (const auto* found = std::ranges::find(plain_types, name, &spelling::name);
      found != plain_types.end() && found->format.front() != '+' && found->format.front() != 'v')
    return typed(std::string{found->format});
  for (const char unit : {'s', 'm', 'u', 'n'}) {
    const std::string start = fmt::format("timestamp[{}", unit_named(unit));
    if (name == start + ']') return typed(fmt::format("ts{}:", unit));
    if (name.starts_with(start + ',') && name.ends_with(']') && name.find("tz=") != std::string_view::npos)
      return typed(
          fmt::format("ts{}:{}", unit, name.substr(0, name.size() - 1).substr(name.find("tz=") + 3)));
  }
  int precision = 0;
  int scale = 0;
  if (name.starts_with("decimal") && name.ends_with(')') &&
      std::sscanf(std::string{name.substr(std::min(name.find('('), name.size()))}.c_str(), "(%2d ,%2d)",
                  &precision, &scale) == 2)
    return typed(fmt::format("d:{},{}{}", precision, scale, precision > 38 ? ",256" : ""));
  return std::nullopt;
}

}  // namespace

std::string format_of(dtype type) {
  return {number_formats[static_cast<std::size_t>(type)]};
}

std::optional<dtype> dtype_in(const array& column) {
  const std::size_t index =
      column.format.size() == 1 ? number_formats.find(column.format.front()) : std::string_view::npos;
  return index != std::string_view::npos && column.dictionary.empty()
             ? std::optional{static_cast<dtype>(index)}
             : std::nullopt;
}

std::optional<tensor_type> tensor_type_of(const array& column) {
  std::vector<std::int64_t> shape;
  const array* level = &column;
  for (; level->format.starts_with("+w:"); level = &level->children.front())
    shape.push_back(layout_of(level->format).width);
  const std::optional<dtype> element = dtype_in(*level);
  if (!element) return std::nullopt;
  if (const auto [name, metadata] = extension_of(column); name == fixed_tensor_extension) {
    simdjson::dom::parser parser;
    simdjson::dom::array extents;
    if (parser.parse(metadata)["shape"].get(extents) != simdjson::SUCCESS) return std::nullopt;
    shape.clear();
    for (const simdjson::dom::element extent : extents)
      shape.push_back(extent.is_int64() ? std::int64_t{extent} : 0);
  }
  return tensor_type{*element, std::move(shape)};
}

std::string type_name_of(const array& column) {
  if (!column.dictionary.empty())
    return fmt::format("dictionary<{}>", type_name_of(column.dictionary.front()));
  if (const auto tensor = tensor_type_of(column); tensor && !tensor->row_shape.empty())
    return fmt::format("{}[{}]", name_of(tensor->element), fmt::join(tensor->row_shape, ", "));
  if (is_ragged(column)) {
    const std::vector<char> unknown(layout_of(column.children.at(1).format).width, '?');
    return fmt::format("{}[{}]", names_of_children(column.children.at(0), false), fmt::join(unknown, ", "));
  }
  if (std::string name = extension_of(column).first; !name.empty()) return fmt::format("extension<{}>", name);
  if (column.format.starts_with("+w:"))
    return fmt::format("fixed_size_list<{}>[{}]", names_of_children(column, false), column.format.substr(3));
  if (column.format.front() != '+') return name_of_format(column.format);
  return fmt::format(
      "{}<{}>", name_of_format(column.format),
      names_of_children(column.format == "+m" ? column.children.front() : column, column.format == "+s"));
}

array type_named(std::string_view name) {
  if (std::optional<array> type = parse_type(name, 0)) return std::move(*type);
  throw input_error{
      fmt::format("there is no type '{}'; some are bool, int64, float64, string, date32, timestamp[ms, "
                  "tz=UTC], decimal128(10, 2) and list<string>",
                  name)};
}

}  // namespace troupe::detail::formats
