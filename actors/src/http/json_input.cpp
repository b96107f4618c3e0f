#include "http/json_input.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include "http/binary_values.hpp"
#include "http/json_reader.hpp"
#include "http/multipart.hpp"
#include "http/signatures.hpp"

namespace troupe::detail {
namespace {

namespace dom = simdjson::dom;

constexpr std::size_t kept_parser_bytes_max = 1 << 20;

/// The result is valid until this thread parses again.
simdjson::simdjson_result<dom::element> parse(std::string_view text) {
  thread_local dom::parser parser;
  if (parser.capacity() == 0 || parser.capacity() > kept_parser_bytes_max) {
    parser = dom::parser{};
    if (parser.allocate(simdjson::dom::MINIMAL_DOCUMENT_CAPACITY, json_depth_max + 1)) throw std::bad_alloc{};
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  // simdjson copies from the pointer even if the text is empty, when it may be null.
  return parser.parse(text.empty() ? "" : text.data(), text.size());
}

dom::element checked(simdjson::simdjson_result<dom::element> parsed, const std::string& field) {
  if (parsed.error() == simdjson::DEPTH_ERROR)
    throw input_mismatch{field, fmt::format("nests deeper than {}", json_depth_max)};
  if (parsed.error())
    throw input_mismatch{field,
                         fmt::format("is not JSON in UTF-8: {}", simdjson::error_message(parsed.error()))};
  return parsed.value_unsafe();
}

class input_reader {
public:
  explicit input_reader(const route_signature& route)
      : route_{route}, inputs_(route.inputs.size()), is_given_(route.inputs.size()) {}

  std::vector<argument> from_query(const std::map<std::string, std::string>& query) && {
    for (std::size_t position = 0; position < inputs_.size(); ++position) {
      const auto found = query.find(name_of_input(route_, position));
      if (found != query.end() && !is_given_[position]) take_text(position, found->second);
    }
    return finish();
  }

  /// The inputs that a binary body could be for: those of numbers that the query does not give.
  std::vector<std::size_t> takers_of(const http_request& request, bool is_npy) const {
    std::vector<std::size_t> found;
    for (std::size_t position = 0; position < inputs_.size(); ++position) {
      const shape* const numbers = numbers_in(route_.shapes, route_.inputs[position]);
      if (numbers && (is_npy || takes_raw(*numbers)) &&
          !request.query.contains(name_of_input(route_, position)))
        found.push_back(position);
    }
    return found;
  }

  void take_binary(std::size_t position, std::string_view bytes, bool is_npy, const std::string& field) try {
    const shape& numbers = *numbers_in(route_.shapes, route_.inputs[position]);
    set(position,
        encode_with([&](writer out) { write_binary(numbers, bytes, is_npy, out); }, large_values::on_heap));
  } catch (const input_error& problem) {
    throw input_mismatch{field, problem.what()};
  }

  void take_form(const std::vector<form_part>& parts) {
    for (const form_part& part : parts) {
      // A route's only input may have no name for the form to use.
      const bool is_lone = parts.size() == 1 && inputs_.size() == 1;
      const std::size_t position = is_lone ? 0 : position_of(part.name);
      const shape* const numbers = numbers_in(route_.shapes, route_.inputs[position]);
      const bool is_file = part.is_file && !part.media_type.ends_with("json");
      const bool is_bytes = numbers && numbers->kind == shape_kind::numbers && takes_raw(*numbers);
      if (numbers && (is_bytes ? part.is_file || is_binary(part.media_type)
                               : is_binary(part.media_type) || (is_file && starts_as_npy(part.content)))) {
        take_binary(position, part.content, part.media_type == npy_media_type, part.name);
      } else {
        take_text(position, part.content);
      }
    }
  }

  std::vector<argument> from_body(dom::element body) && {
    if (inputs_.size() != 1) return spread(body);
    // An untyped input would fit both bare and wrapped, so it counts as wrapped only if it has a name.
    if (route_.shapes[route_.inputs.front()].kind == shape_kind::any)
      return route_.input_names.empty() ? (take(0, body, ""), finish()) : spread(body);
    // A lone input may come bare, as well as in a list of one or under its name.
    const bool looks_wrapped = body.is_array()
                                   ? body.get_array().size() == 1 && !takes_lone_tensor(route_)
                                   : body.is_object() && body.get_object().size() == 1 &&
                                         (*body.get_object().value().begin()).key == name_of_input(route_, 0);
    std::optional<input_mismatch> wrapped_problem;
    try {
      if (looks_wrapped) return spread(body);
    } catch (const input_mismatch& problem) {
      if (!may_be(route_.shapes, route_.inputs.front(), body)) throw;
      wrapped_problem = problem;
    }
    try {
      take(0, body, route_.input_names.empty() ? "" : route_.input_names.front());
    } catch (const input_mismatch&) {
      // A key that matches the input's name is hardly chance, so report the wrapped form's problem.
      if (wrapped_problem && body.is_object()) throw input_mismatch{*wrapped_problem};
      throw;
    }
    return finish();
  }

private:
  /// Text is taken as it is, and all else as JSON.
  void take_text(std::size_t position, std::string_view given) {
    const std::string name = name_of_input(route_, position);
    const shape* wanted = &route_.shapes[route_.inputs[position]];
    if (wanted->kind == shape_kind::optional) wanted = &route_.shapes[wanted->parts.front()];
    const auto parsed = parse(wanted->kind == shape_kind::text ? std::string_view{} : given);
    if (wanted->kind == shape_kind::any ? !parsed.error() : wanted->kind != shape_kind::text) {
      take(position, checked(parsed, name), name);
    } else if (simdjson::validate_utf8(given)) {
      set(position, encode(given, large_values::on_heap));
    } else {
      throw input_mismatch{name, "is not UTF-8"};
    }
  }

  std::size_t position_of(std::string_view name) const {
    std::size_t position = 0;
    while (position < inputs_.size() && name_of_input(route_, position) != name) ++position;
    if (position == inputs_.size())
      throw input_mismatch{shortened(name), "is not an input: " + what_is_taken()};
    if (is_given_[position]) throw input_mismatch{std::string{name}, "is given twice"};
    return position;
  }

  std::vector<argument> spread(dom::element body) {
    if (body.is_array()) {
      for (std::size_t position = 0; const dom::element each : dom::array{body}) {
        if (position == inputs_.size()) throw input_mismatch{"", "has too many items: " + what_is_taken()};
        take(position, each, field_for(position));
        ++position;
      }
    } else if (body.is_object()) {
      for (const auto [key, each] : dom::object{body}) take(position_of(key), each, std::string{key});
    } else {
      throw input_mismatch{"", "must be a list or an object: " + what_is_taken()};
    }
    return finish();
  }

  std::string field_for(std::size_t position) const {
    return route_.input_names.empty() ? fmt::format("[{}]", position) : route_.input_names[position];
  }

  std::string what_is_taken() const {
    if (!route_.input_names.empty())
      return fmt::format("the route takes {}", fmt::join(route_.input_names, ", "));
    return fmt::format("the route takes {} by position", inputs_.size());
  }

  void take(std::size_t position, dom::element given, const std::string& field) {
    set(position, value_from_json(route_.shapes, route_.inputs[position], given, field));
  }

  void set(std::size_t position, value content) {
    inputs_[position].constant = std::move(content);
    is_given_[position] = true;
  }

  std::vector<argument> finish() {
    for (std::size_t position = 0; position < inputs_.size(); ++position) {
      if (!is_given_[position] && route_.shapes[route_.inputs[position]].kind != shape_kind::optional)
        throw input_mismatch{field_for(position), "is missing"};
    }
    return std::move(inputs_);
  }

  const route_signature& route_;
  std::vector<argument> inputs_;
  std::vector<bool> is_given_;
};

}  // namespace

std::vector<argument> inputs_from(const route_signature& route, const http_request& request) {
  if (takes_request(route)) return {{encode(request, large_values::on_heap)}};
  input_reader inputs{route};
  const auto header = request.headers.find("content-type");
  const std::string media_type = header == request.headers.end() ? "" : media_type_in(header->second);
  if (media_type == "multipart/form-data") {
    inputs.take_form(parts_of_form(header->second, request.body));
    return std::move(inputs).from_query(request.query);
  }
  const bool is_npy = media_type == npy_media_type || starts_as_npy(request.body);
  const auto takers =
      is_npy || is_binary(media_type) ? inputs.takers_of(request, is_npy) : std::vector<std::size_t>{};
  if (takers.size() > 1) throw input_mismatch{"", "could be for several inputs: send a multipart form"};
  if (takers.size() == 1) inputs.take_binary(takers.front(), request.body, media_type == npy_media_type, "");
  if (takers.size() == 1 || request.body.find_first_not_of(" \t\r\n") == std::string::npos)
    return std::move(inputs).from_query(request.query);
  const auto parsed = parse(request.body);
  if (parsed.error() && parsed.error() != simdjson::DEPTH_ERROR && !inputs.takers_of(request, false).empty())
    throw input_mismatch{
        "", fmt::format("is not JSON in UTF-8. For raw bytes, send the Content-Type {}", raw_media_type)};
  return std::move(inputs).from_body(checked(parsed, ""));
}

}  // namespace troupe::detail
