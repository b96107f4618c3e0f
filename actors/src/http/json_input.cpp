#include "http/json_input.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include "http/json_reader.hpp"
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
  return parser.parse(text.data(), text.size());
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
      const std::string name = name_of_input(route_, position);
      const auto found = query.find(name);
      if (found == query.end()) continue;
      const shape* wanted = &route_.shapes[route_.inputs[position]];
      if (wanted->kind == shape_kind::optional) wanted = &route_.shapes[wanted->parts.front()];
      const auto parsed = parse(wanted->kind == shape_kind::text ? std::string_view{} : found->second);
      if (wanted->kind == shape_kind::any ? !parsed.error() : wanted->kind != shape_kind::text) {
        take(position, checked(parsed, name), name);
      } else if (simdjson::validate_utf8(found->second)) {
        set(position, encode(found->second));
      } else {
        throw input_mismatch{name, "is not UTF-8"};
      }
    }
    return finish();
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
  std::vector<argument> spread(dom::element body) {
    if (body.is_array()) {
      for (std::size_t position = 0; const dom::element each : dom::array{body}) {
        if (position == inputs_.size()) throw input_mismatch{"", "has too many items: " + what_is_taken()};
        take(position, each, field_for(position));
        ++position;
      }
    } else if (body.is_object()) {
      for (const auto [key, each] : dom::object{body}) {
        std::size_t position = 0;
        while (position < inputs_.size() && name_of_input(route_, position) != key) ++position;
        if (position == inputs_.size())
          throw input_mismatch{shortened(key), "is not an input: " + what_is_taken()};
        if (is_given_[position]) throw input_mismatch{std::string{key}, "is given twice"};
        take(position, each, std::string{key});
      }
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
  if (request.body.find_first_not_of(" \t\r\n") == std::string::npos)
    return input_reader{route}.from_query(request.query);
  return input_reader{route}.from_body(checked(parse(request.body), ""));
}

}  // namespace troupe::detail
