#include "http/json_writer.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "http/signatures.hpp"

namespace troupe::detail {
namespace {

using enum shape_kind;

class json_writer {
public:
  json_writer(std::string& out, std::span<const shape> shapes) : out_{out}, shapes_{shapes} {}

  void write(shape_index type, const reader& in) {
    const shape& given = shapes_[type];
    if (in.kind() == value_kind::none) return void(out_ += "null");
    switch (given.kind) {
      case number: return with_zero_of(given.type, [&]<class T>(T) { write_number(read_value<T>(in)); });
      case text: return void(out_ += json_quoted(in.text()));
      case optional: {
        const shape_kind held = shapes_[given.parts.front()].kind;
        return write(given.parts.front(), held == optional || held == nothing ? in.list()[0] : in);
      }
      case variant: return write(given.parts.at(read_value<std::size_t>(in.list()[0])), in.list()[1]);
      case numbers:
      case tensor: return write_tensor(in.tensor());
      case map: return write_map(given, in.map());
      case record: return write_record(given, in.record());
      case any: return write_any(in);
      default: return write_list(given, in.list());
    }
  }

private:
  void write_each(std::string_view brackets, std::size_t count, const auto& write_item) {
    out_ += brackets.front();
    for (std::size_t index = 0; index < count; ++index) {
      if (index > 0) out_ += ',';
      write_item(index);
    }
    out_ += brackets.back();
  }

  void write_any(const reader& in) {
    switch (in.kind()) {
      case value_kind::none: return void(out_ += "null");
      case value_kind::boolean: return write_number(in.boolean());
      case value_kind::integer: return write_number(read_value<std::int64_t>(in));
      case value_kind::large_integer: return write_number(read_value<std::uint64_t>(in));
      case value_kind::real: return write_number(in.real());
      case value_kind::text: return void(out_ += json_quoted(in.text()));
      case value_kind::array:
      case value_kind::tensor: return write_tensor(in.tensor());
      case value_kind::list:
      case value_kind::tuple: return write_any_list(in.list());
      case value_kind::map: return write_any_map(in.map());
      default: in.mismatch("a result that has a form in JSON");
    }
  }

  void write_any_list(const list_reader& items) {
    write_each("[]", items.size(), [&](std::size_t index) { write_any(items[index]); });
  }

  void write_any_map(const list_reader& pairs) {
    write_each("{}", pairs.size() / 2, [&](std::size_t pair) {
      const reader key = pairs[2 * pair];
      out_ += json_quoted(key.kind() == value_kind::integer ? fmt::to_string(read_value<std::int64_t>(key))
                                                            : std::string{key.text()});
      out_ += ':';
      write_any(pairs[2 * pair + 1]);
    });
  }

  template <class T>
  void write_number(T item) {
    if constexpr (std::floating_point<T>) {
      if (!std::isfinite(item)) return void(out_ += "null");
    }
    fmt::format_to(std::back_inserter(out_), "{}", item);
  }

  template <class T>
  void write_elements(const std::byte*& next, std::span<const std::int64_t> sizes) {
    if (!sizes.empty())
      return write_each("[]", sizes.front(), [&](std::size_t) { write_elements<T>(next, sizes.subspan(1)); });
    T item{};
    std::memcpy(&item, std::exchange(next, next + sizeof item), sizeof item);
    write_number(item);
  }

  void write_tensor(const any_tensor& elements) {
    if (elements.type() == dtype::float16) throw error{"float16 has no form in JSON"};
    const std::byte* next = elements.bytes().data();
    with_zero_of(elements.type(), [&]<class T>(T) { write_elements<T>(next, elements.shape()); });
  }

  void write_list(const shape& given, const list_reader& items) {
    write_each("[]", items.size(), [&](std::size_t index) {
      write(given.parts.at(given.kind == tuple ? index : 0), items[index]);
    });
  }

  void write_map(const shape& given, const list_reader& pairs) {
    const shape& key = shapes_[given.parts[0]];
    const bool is_object = is_object_key(key);
    write_each(is_object ? "{}" : "[]", pairs.size() / 2, [&](std::size_t pair) {
      out_ += !is_object ? "[" : key.kind == number ? "\"" : "";
      write(given.parts[0], pairs[2 * pair]);
      out_ += !is_object ? "," : key.kind == number ? "\":" : ":";
      write(given.parts[1], pairs[2 * pair + 1]);
      if (!is_object) out_ += ']';
    });
  }

  void write_record(const shape& given, const list_reader& fields) {
    const std::vector<std::string_view> names = fields_of(given);
    write_each("{}", names.size(), [&](std::size_t index) {
      fmt::format_to(std::back_inserter(out_), "\"{}\":", names[index]);
      write(given.parts[index], fields.sized(names.size())[index]);
    });
  }

  std::string& out_;
  std::span<const shape> shapes_;
};

}  // namespace

void append_json(std::string& out, std::span<const shape> shapes, shape_index type, const value& encoded) {
  try {
    decode_with(encoded, [&](const reader& in) { json_writer{out, shapes}.write(type, in); });
  } catch (const input_error& misfit) {
    // The client is not to blame.
    throw error{misfit.what()};
  }
}

std::string json_quoted(std::string_view given) {
  return nlohmann::json(given).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace troupe::detail
