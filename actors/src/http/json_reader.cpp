#include "http/json_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <unordered_set>

#include "http/binary_values.hpp"
#include "http/json_input.hpp"
#include "http/signatures.hpp"

namespace troupe::detail {
namespace {

namespace dom = simdjson::dom;
using enum shape_kind;

/// Limits the failed alternatives for one input, since nested variants could take exponential time.
constexpr std::size_t wrong_tries_max = 100'000;

/// Thrown for a mismatch. Each level prepends to `path` while the stack unwinds.
struct wrong_part {
  std::string problem;
  std::string path{};
};

std::string sort_of(dom::element given) {
  if (given.is_array()) return "a list";
  if (given.is_object()) return "an object";
  return given.is_string() ? "text" : simdjson::minify(given);
}

[[noreturn]] void refuse(std::string_view wanted, dom::element given) {
  throw wrong_part{fmt::format("must be {}, not {}", wanted, sort_of(given))};
}

void below(const auto& step, const auto& read) {
  try {
    read();
  } catch (wrong_part& wrong) {
    if constexpr (std::integral<std::remove_cvref_t<decltype(step)>>) {
      wrong.path.insert(0, fmt::format("[{}]", step));
    } else {
      wrong.path.insert(0, '.' + shortened(step));
    }
    throw;
  }
}

template <class T>
T number_in(dom::element given) {
  using limits = std::numeric_limits<T>;
  if constexpr (std::same_as<T, bool>) {
    if (!given.is_bool()) refuse("true or false", given);
    return given.get_bool();
  } else if constexpr (std::floating_point<T>) {
    if (!given.is_number()) refuse("a number", given);
    const auto narrowed = static_cast<T>(given.get_double().value());
    if (std::isinf(narrowed)) refuse(fmt::format("within ±{:.2g}", limits::max()), given);
    return narrowed;
  } else {
    // Some clients write every number as a real. Beyond 2^53 that may have rounded it.
    const double real = given.is_number() ? given.get_double().value() : 0.5;
    if (real != std::floor(real)) refuse("an integer", given);
    if (given.is_int64() && std::in_range<T>(given.get_int64().value()))
      return static_cast<T>(given.get_int64().value());
    if (given.is_uint64() && std::in_range<T>(given.get_uint64().value()))
      return static_cast<T>(given.get_uint64().value());
    if (std::abs(real) < 0x1p53 && std::in_range<T>(static_cast<std::int64_t>(real)))
      return static_cast<T>(real);
    refuse(fmt::format("an integer from {} to {}", +limits::min(), +limits::max()), given);
  }
}

dom::array list_in(dom::element given) {
  if (!given.is_array()) refuse("a list", given);
  return given.get_array();
}

dom::object object_in(dom::element given) {
  if (!given.is_object()) refuse("an object", given);
  return given.get_object();
}

/// simdjson's own count stops at 2^24.
std::size_t count_of(const auto& items) {
  if (items.size() < 0xFFFFFF) return items.size();
  std::size_t count = 0;
  for (auto each = items.begin(); each != items.end(); ++each) ++count;
  return count;
}

dom::array list_in(dom::element given, std::size_t size) {
  const dom::array items = list_in(given);
  if (const std::size_t count = count_of(items); count != size)
    throw wrong_part{fmt::format("must have {} items, not {}", size, count)};
  return items;
}

void for_each_item(dom::array items, const auto& read) {
  for (std::size_t index = 0; const dom::element each : items) {
    below(index, [&] { read(index, each); });
    ++index;
  }
}

template <class T>
void append_elements(std::vector<std::byte>& out, dom::element given, std::span<const std::int64_t> sizes) {
  if (!sizes.empty()) {
    return for_each_item(list_in(given, sizes.front()), [&](std::size_t, dom::element each) {
      append_elements<T>(out, each, sizes.subspan(1));
    });
  }
  const auto bytes = std::bit_cast<std::array<std::byte, sizeof(T)>>(number_in<T>(given));
  out.insert(out.end(), bytes.begin(), bytes.end());
}

class json_reader {
public:
  explicit json_reader(std::span<const shape> shapes) : shapes_{shapes} {}

  void read(shape_index type, dom::element given, writer out) {
    const shape& wanted = shapes_[type];
    switch (wanted.kind) {
      case number:
        return with_zero_of(wanted.type, [&]<class T>(T) { write_scalar(out, number_in<T>(given)); });
      case text: return given.is_string() ? out.text(given.get_string()) : refuse("text", given);
      case optional: return read_optional(wanted.parts.front(), given, out);
      case variant: return read_variant(wanted, given, out);
      case numbers:
      case tensor: return read_numbers(wanted, given, out);
      case list:
      case tuple: return read_list(wanted, given, out);
      case map: return read_map(wanted, given, out);
      case record: return read_record(wanted, object_in(given), out);
      case any: return read_any(given, out);
      default:
        if (!given.is_null()) refuse("null", given);
    }
  }

private:
  static void read_any(dom::element given, writer out) {
    if (given.is_bool()) return out.boolean(given.get_bool());
    if (given.is_int64()) return out.integer(given.get_int64());
    if (given.is_uint64()) return out.unsigned_integer(given.get_uint64());
    if (given.is_number()) return out.real(given.get_double());
    if (given.is_string()) return out.text(given.get_string());
    if (given.is_array()) {
      list_writer slots = out.list(count_of(list_in(given)));
      for_each_item(list_in(given),
                    [&](std::size_t index, dom::element each) { read_any(each, slots[index]); });
    } else if (given.is_object()) {
      list_writer slots = out.map(count_of(object_in(given)));
      for (std::size_t index = 0; const dom::key_value_pair member : object_in(given)) {
        slots[index++].text(member.key);
        read_any(member.value, slots[index++]);
      }
    }
  }

  void read_optional(shape_index held, dom::element given, writer out) {
    const bool is_nullable = shapes_[held].kind == optional || shapes_[held].kind == nothing;
    if (!given.is_null()) read(held, given, is_nullable ? out.list(1)[0] : out);
  }

  void read_variant(const shape& wanted, dom::element given, writer out) {
    std::optional<wrong_part> first_problem;
    for (std::size_t index = 0; index < wanted.parts.size(); ++index) {
      if (!may_be(shapes_, wanted.parts[index], given)) continue;
      try {
        list_writer parts = out.list(2);
        parts[0].unsigned_integer(index);
        return read(wanted.parts[index], given, parts[1]);
      } catch (const wrong_part& wrong) {
        if (++wrong_tries_ > wrong_tries_max)
          throw input_mismatch{"", "takes too many tries to match with its variants"};
        if (!first_problem) first_problem = wrong;
      }
    }
    throw first_problem.value_or(wrong_part{"cannot be " + sort_of(given)});
  }

  static void read_base64(const shape& wanted, std::string_view digits, writer out) {
    const std::optional<std::string> bytes = from_base64(digits);
    if (!bytes) throw wrong_part{"must be a list or base64, not other text"};
    try {
      write_binary(wanted, *bytes, false, out);
    } catch (const input_error& problem) {
      throw wrong_part{problem.what()};
    }
  }

  static void read_numbers(const shape& wanted, dom::element given, writer out) {
    if (given.is_string() && takes_raw(wanted)) return read_base64(wanted, given.get_string(), out);
    if (wanted.size) list_in(given, *wanted.size);
    std::vector<std::int64_t> sizes;
    for (dom::element first = given; wanted.kind == numbers ? sizes.empty() : first.is_array();) {
      const dom::array items = list_in(first);
      if (sizes.emplace_back(count_of(items)) == 0) break;
      first = *items.begin();
    }
    std::vector<std::byte> bytes;
    with_zero_of(wanted.type, [&]<class T>(T) { append_elements<T>(bytes, given, sizes); });
    if (wanted.kind == numbers) return out.copying().array(wanted.type, bytes);
    out.tensor({wanted.type, std::move(sizes), buffer::copy_of(bytes, tensor_alignment)});
  }

  void read_list(const shape& wanted, dom::element given, writer out) {
    const auto size = wanted.kind == tuple ? wanted.parts.size() : wanted.size;
    const dom::array items = size ? list_in(given, *size) : list_in(given);
    list_writer slots = out.list(count_of(items));
    for_each_item(items, [&](std::size_t index, dom::element each) {
      read(wanted.parts[wanted.kind == tuple ? index : 0], each, slots[index]);
    });
  }

  void read_map(const shape& wanted, dom::element given, writer out) {
    const shape& key_shape = shapes_[wanted.parts[0]];
    if (!is_object_key(key_shape)) {
      list_writer slots = out.map(count_of(list_in(given)));
      return for_each_item(list_in(given), [&](std::size_t pair, dom::element both) {
        for_each_item(list_in(both, 2), [&](std::size_t half, dom::element each) {
          read(wanted.parts[half], each, slots[2 * pair + half]);
        });
      });
    }
    const dom::object members = object_in(given);
    list_writer slots = out.map(count_of(members));
    std::unordered_set<std::string_view> seen;
    for (std::size_t index = 0; const dom::key_value_pair member : members) {
      below(member.key, [&] {
        if (!seen.insert(member.key).second) throw wrong_part{"is given twice"};
        write_key(key_shape, member.key, slots[index++]);
        read(wanted.parts[1], member.value, slots[index++]);
      });
    }
  }

  static void write_key(const shape& wanted, std::string_view key, writer out) {
    if (wanted.kind == text) return out.text(key);
    with_zero_of(wanted.type, [&]<class T>(T parsed) {
      if constexpr (std::integral<T> && !std::same_as<T, bool>)
        std::from_chars(key.begin(), key.end(), parsed);
      if (fmt::to_string(+parsed) != key)
        throw wrong_part{fmt::format("must be named by an {}", name_of(wanted.type))};
      write_scalar(out, parsed);
    });
  }

  void read_record(const shape& wanted, dom::object members, writer out) {
    const std::vector<std::string_view> names = fields_of(wanted);
    list_writer slots = out.record(wanted.field_names, names.size());
    std::vector<bool> is_given(names.size());
    for (const dom::key_value_pair member : members) {
      below(member.key, [&] {
        const std::size_t index = std::ranges::find(names, member.key) - names.begin();
        if (index == names.size())
          throw wrong_part{fmt::format("is not a field: there are {}", fmt::join(names, ", "))};
        if (is_given[index]) throw wrong_part{"is given twice"};
        is_given[index] = true;
        read(wanted.parts[index], member.value, slots[index]);
      });
    }
    for (std::size_t index = 0; index < names.size(); ++index) {
      if (!is_given[index] && shapes_[wanted.parts[index]].kind != optional)
        throw wrong_part{"is missing", fmt::format(".{}", names[index])};
    }
  }

  std::span<const shape> shapes_;
  std::size_t wrong_tries_ = 0;
};

}  // namespace

value value_from_json(std::span<const shape> shapes, shape_index type, dom::element given,
                      const std::string& field) {
  try {
    return encode_with([&](writer out) { json_reader{shapes}.read(type, given, out); },
                       large_values::on_heap);
  } catch (const wrong_part& wrong) {
    throw input_mismatch{field + wrong.path.substr(field.empty() && wrong.path.starts_with('.') ? 1 : 0),
                         wrong.problem};
  }
}

bool may_be(std::span<const shape> shapes, shape_index type, dom::element given) {
  const shape& wanted = shapes[type];
  const auto may_be_part = [&](shape_index part) { return may_be(shapes, part, given); };
  switch (wanted.kind) {
    case number:
      if (wanted.type == dtype::boolean) return given.is_bool();
      return given.is_number() &&
             (is_real(wanted.type) || given.get_double().value() == std::floor(given.get_double().value()));
    case text: return given.is_string();
    case optional: return given.is_null() || may_be_part(wanted.parts.front());
    case variant: return std::ranges::any_of(wanted.parts, may_be_part);
    case tensor: return given.is_array() || given.is_number() || given.is_bool();
    case numbers:
    case list:
    case tuple: return given.is_array();
    case map: return is_object_key(shapes[wanted.parts.front()]) ? given.is_object() : given.is_array();
    case record: return given.is_object();
    case any: return true;
    default: return given.is_null();
  }
}

std::string shortened(std::string_view given) {
  constexpr std::size_t size_max = 64;
  return given.size() <= size_max ? std::string{given} : fmt::format("{}…", given.substr(0, size_max));
}

}  // namespace troupe::detail
