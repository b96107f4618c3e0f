#include "http/json_writer.hpp"

#include <charconv>
#include <cmath>

#include "http/signatures.hpp"

namespace troupe::detail {

namespace {

using enum shape_kind;
using json = nlohmann::ordered_json;

json list_of(std::size_t count, const auto& item_at) {
  json::array_t items(count);
  for (std::size_t index = 0; index < count; ++index) items[index] = item_at(index);
  return items;
}

/// Appends directly, since the library's own insertion searches all earlier keys for each new key.
json object_of(std::size_t count, const auto& key_at, const auto& item_at) {
  json::object_t members;
  members.reserve(count);
  for (std::size_t index = 0; index < count; ++index) members.emplace_back(key_at(index), item_at(index));
  return members;
}

template <class T>
json number_of(T item) {
  if constexpr (std::floating_point<T>) {
    // As a double, the float 0.1 would be written with 17 digits.
    std::array<char, 32> digits{};
    double widened = item;
    if (std::same_as<T, float>)
      std::from_chars(digits.begin(), std::to_chars(digits.begin(), digits.end(), item).ptr, widened);
    const bool is_whole = std::abs(widened) < 0x1p53 && widened == std::floor(widened) &&
                          (widened != 0 || !std::signbit(widened));
    return is_whole ? json(static_cast<std::int64_t>(widened)) : json(widened);
  } else {
    return item;
  }
}

template <class T>
json elements_of(const std::byte*& next, std::span<const std::int64_t> sizes) {
  if (!sizes.empty())
    return list_of(sizes.front(), [&](std::size_t) { return elements_of<T>(next, sizes.subspan(1)); });
  T item{};
  std::memcpy(&item, std::exchange(next, next + sizeof item), sizeof item);
  return number_of(item);
}

json tensor_of(const any_tensor& elements) {
  if (elements.type() == dtype::float16) throw error{"float16 has no form in JSON"};
  const std::byte* next = elements.bytes().data();
  json made;
  with_zero_of(elements.type(), [&]<class T>(T) { made = elements_of<T>(next, elements.shape()); });
  return made;
}

json untyped_of(const reader& in) {
  switch (in.kind()) {
    case value_kind::none: return nullptr;
    case value_kind::boolean: return in.boolean();
    case value_kind::integer: return read_value<std::int64_t>(in);
    case value_kind::large_integer: return read_value<std::uint64_t>(in);
    case value_kind::real: return number_of(in.real());
    case value_kind::text: return in.text();
    case value_kind::array:
    case value_kind::tensor: return tensor_of(in.tensor());
    case value_kind::list:
    case value_kind::tuple: {
      const list_reader items = in.list();
      return list_of(items.size(), [&](std::size_t index) { return untyped_of(items[index]); });
    }
    case value_kind::map: {
      const list_reader pairs = in.map();
      const auto key_at = [&](std::size_t pair) {
        const reader key = pairs[2 * pair];
        return key.kind() == value_kind::integer ? dumped(untyped_of(key)) : std::string{key.text()};
      };
      return object_of(pairs.size() / 2, key_at,
                       [&](std::size_t pair) { return untyped_of(pairs[2 * pair + 1]); });
    }
    default: in.mismatch("a result that has a form in JSON");
  }
}

json typed_of(std::span<const shape> shapes, shape_index type, const reader& in) {
  const shape& given = shapes[type];
  const auto part = [&](std::size_t index, const reader& held) {
    return typed_of(shapes, given.parts.at(index), held);
  };
  if (in.kind() == value_kind::none) return nullptr;
  switch (given.kind) {
    case number: {
      json made;
      with_zero_of(given.type, [&]<class T>(T) { made = number_of(read_value<T>(in)); });
      return made;
    }
    case text: return in.text();
    case optional: {
      const shape_kind held = shapes[given.parts.front()].kind;
      return part(0, held == optional || held == nothing ? in.list()[0] : in);
    }
    case variant: return part(read_value<std::size_t>(in.list()[0]), in.list()[1]);
    case numbers:
    case tensor: return tensor_of(in.tensor());
    case map: {
      const list_reader pairs = in.map();
      const auto key_at = [&](std::size_t pair) { return part(0, pairs[2 * pair]); };
      const auto item_at = [&](std::size_t pair) { return part(1, pairs[2 * pair + 1]); };
      const shape& key = shapes[given.parts[0]];
      if (!is_object_key(key))
        return list_of(pairs.size() / 2, [&](std::size_t pair) {
          return json::array({key_at(pair), item_at(pair)});
        });
      const auto name_at = [&](std::size_t pair) {
        return key.kind == number ? dumped(key_at(pair)) : key_at(pair).get<std::string>();
      };
      return object_of(pairs.size() / 2, name_at, item_at);
    }
    case record: {
      const std::vector<std::string_view> names = fields_of(given);
      const list_reader fields = in.record().sized(names.size());
      return object_of(
          names.size(), [&](std::size_t index) { return names[index]; },
          [&](std::size_t index) { return part(index, fields[index]); });
    }
    case any: return untyped_of(in);
    default: {
      const list_reader items = in.list();
      return list_of(items.size(),
                     [&](std::size_t index) { return part(given.kind == tuple ? index : 0, items[index]); });
    }
  }
}

}  // namespace

nlohmann::ordered_json json_of(std::span<const shape> shapes, shape_index type, const value& encoded) try {
  json made;
  decode_with(encoded, [&](const reader& in) { made = typed_of(shapes, type, in); });
  return made;
} catch (const input_error& input_mismatch) {
  // The client is not to blame.
  throw error{input_mismatch.what()};
}

}  // namespace troupe::detail
