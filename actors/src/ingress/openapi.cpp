#include "ingress/openapi.hpp"
#include "http/binary_values.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "http/signatures.hpp"

namespace troupe::detail {
namespace {

using json = nlohmann::ordered_json;
using enum shape_kind;

json number_schema(dtype type) {
  if (type == dtype::boolean) return {{"type", "boolean"}};
  if (is_real(type)) return {{"type", "number"}, {"format", type == dtype::float32 ? "float" : "double"}};
  return with_zero_of(type, []<class T>(T) -> json {
    return {{"type", "integer"},
            {"minimum", +std::numeric_limits<T>::min()},
            {"maximum", +std::numeric_limits<T>::max()}};
  });
}

json list_schema(const json& item) {
  return {{"type", "array"}, {"items", item}};
}

json tuple_schema(const std::vector<json>& items, std::size_t required) {
  json made{{"type", "array"}, {"minItems", required}, {"maxItems", items.size()}};
  if (!items.empty()) made["prefixItems"] = items;
  return made;
}

json reference_to(const std::string& component) {
  return {{"$ref", "#/components/schemas/" + component}};
}

json content_of(const char* media_type, const json& schema) {
  return {{media_type, {{"schema", schema}}}};
}

/// Structs and tensors become components, since they may contain themselves.
class route_describer {
public:
  route_describer(const route_signature& route, json& components) : route_{route}, components_{components} {}

  json operations() {
    if (takes_request(route_)) {
      const json whatever{{"description", "Takes any method, and any path below this one."},
                          {"responses", responses()}};
      return {{"get", whatever}, {"post", whatever}};
    }
    json parameters = json::array();
    std::vector<std::string> names;
    std::size_t required = 0;
    for (const shape_index input : route_.inputs) {
      const bool is_required = route_.shapes[input].kind != optional;
      const shape_kind kind = route_.shapes[is_required ? input : route_.shapes[input].parts.front()].kind;
      names.push_back(name_of_input(route_, names.size()));
      if (is_required) required = names.size();
      json parameter{{"name", names.back()}, {"in", "query"}, {"required", is_required}};
      const bool is_plain = kind == text || kind == number;
      parameter[is_plain ? "schema" : "content"] =
          is_plain ? schema_of(input) : content_of("application/json", schema_of(input));
      parameters.push_back(parameter);
    }
    const bool is_bare =
        takes_lone_tensor(route_) || (route_.inputs.size() == 1 && route_.input_names.empty() &&
                                      route_.shapes[route_.inputs.front()].kind == any);
    json body =
        is_bare ? schema_of(route_.inputs.front()) : tuple_schema(schemas_of(route_.inputs), required);
    if (!route_.input_names.empty())
      body = {{"anyOf", {object_schema({names.begin(), names.end()}, route_.inputs), body}}};
    json content = content_of("application/json", body);
    add_binary_bodies(content, names);
    return {
        {"get", {{"parameters", parameters}, {"responses", responses()}}},
        {"post",
         {{"requestBody", {{"required", required > 0}, {"content", content}}}, {"responses", responses()}}}};
  }

private:
  void add_binary_bodies(json& content, const std::vector<std::string>& names) {
    json form = object_schema({names.begin(), names.end()}, route_.inputs);
    std::size_t files = 0;
    for (std::size_t position = 0; position < names.size(); ++position) {
      const shape* const held = numbers_in(route_.shapes, route_.inputs[position]);
      if (!held || !takes_raw(*held)) continue;
      form["properties"][names[position]] = {{"type", "string"}, {"format", "binary"}};
      ++files;
    }
    if (files > 0) content.update(content_of("multipart/form-data", form));
    if (files == 1 && names.size() == 1) content[raw_media_type] = content[npy_media_type] = json::object();
  }

  json responses() {
    const shape& result = route_.shapes[route_.result];
    json success{{"description", streams(route_) ? "Server-sent events, whose data is JSON of this schema."
                                                 : "The result."}};
    if (streams(route_)) {
      success["content"] = content_of("text/event-stream", schema_of(result.parts.front()));
    } else if (result.kind != response) {
      success["content"] = content_of("application/json", schema_of(route_.result));
      if (result.kind == numbers || result.kind == tensor)
        success["content"][raw_media_type] = success["content"][npy_media_type] = json::object();
    }
    return {{"200", success},
            {"default",
             {{"description", "A failure."},
              {"content", content_of("application/json", reference_to("troupe.error"))}}}};
  }

  std::vector<json> schemas_of(const std::vector<shape_index>& types) {
    std::vector<json> all(types.size());
    std::ranges::transform(types, all.begin(), [&](shape_index each) { return schema_of(each); });
    return all;
  }

  json object_schema(const std::vector<std::string_view>& names, const std::vector<shape_index>& types) {
    json made{{"type", "object"},
              {"properties", json::object()},
              {"required", json::array()},
              {"additionalProperties", false}};
    for (std::size_t index = 0; index < names.size(); ++index) {
      made["properties"][std::string{names[index]}] = schema_of(types[index]);
      if (route_.shapes[types[index]].kind != optional) made["required"].push_back(names[index]);
    }
    return made;
  }

  json component(std::string_view given, const auto& define) {
    std::string name{given};
    std::ranges::replace_if(
        name, [](unsigned char c) { return !std::isalnum(c) && c != '.'; }, '_');
    if (!components_.contains(name)) {
      components_[name] = nullptr;
      const json definition = define(reference_to(name));
      components_[name] = definition;
    }
    return reference_to(name);
  }

  json schema_of(shape_index type) {
    const shape& given = route_.shapes[type];
    switch (given.kind) {
      case number: return number_schema(given.type);
      case text: return {{"type", "string"}};
      case any: return json::object();
      case optional: return {{"anyOf", {schema_of(given.parts.front()), json{{"type", "null"}}}}};
      case variant: return {{"anyOf", schemas_of(given.parts)}};
      case numbers: return list_schema(number_schema(given.type));
      case tuple: return tuple_schema(schemas_of(given.parts), given.parts.size());
      case list: {
        json made = list_schema(schema_of(given.parts.front()));
        if (given.size) made.update({{"minItems", *given.size}, {"maxItems", *given.size}});
        return made;
      }
      case map:
        if (!is_object_key(route_.shapes[given.parts[0]]))
          return list_schema(tuple_schema(schemas_of(given.parts), 2));
        return {{"type", "object"}, {"additionalProperties", schema_of(given.parts[1])}};
      case tensor:
        return component("troupe.tensor." + std::string{name_of(given.type)}, [&](const json& self) {
          return json{{"anyOf", {number_schema(given.type), list_schema(self)}}};
        });
      case record:
        return component(plain_name(given.name),
                         [&](const json&) { return object_schema(fields_of(given), given.parts); });
      default: return {{"type", "null"}};
    }
  }

  const route_signature& route_;
  json& components_;
};

}  // namespace

std::string describe_in_openapi(const version_spec& served) {
  const json a_text{{"type", "string"}};
  json components{{"troupe.error",
                   {{"type", "object"},
                    {"properties", {{"error", a_text}, {"field", a_text}}},
                    {"required", json::array({"error"})}}}};
  json document{{"openapi", "3.1.0"},
                {"info", {{"title", served.application}, {"version", std::to_string(served.number)}}}};
  for (const route_spec& each : served.routes)
    document["paths"][each.signature.path] = route_describer{each.signature, components}.operations();
  document["components"]["schemas"] = components;
  if (!served.http.token.empty()) {
    document["components"]["securitySchemes"]["token"] = {{"type", "http"}, {"scheme", "bearer"}};
    document["security"].push_back({{"token", json::array()}});
  }
  return document.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace troupe::detail
