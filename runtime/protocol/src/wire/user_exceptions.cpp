#include "protocol/wire/user_exceptions.hpp"

#include <fmt/core.h>

#include <mutex>

#include "troupe/detail/call.hpp"
#include "troupe/exceptions.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t exception_bytes_max = std::size_t{1} << 20;

/// A library that is opened later adds to the list while calls fail.
struct exception_types {
  std::mutex mutex;
  std::vector<exception_type> all;

  std::vector<exception_type> copy() {
    const std::lock_guard lock{mutex};
    return all;
  }
};

exception_types& registered_types() {
  static auto* const only = new exception_types;
  return *only;
}

}  // namespace

bool add_exception_type(const exception_type& type) {
  const std::lock_guard lock{registered_types().mutex};
  registered_types().all.push_back(type);
  return true;
}

void add_registered_fields(const std::exception& thrown, failure& described) try {
  std::optional<exception_type> nearest;
  value fields;
  for (const exception_type& each : registered_types().copy()) {
    if (nearest && !nearest->is_base_of(each)) continue;
    if (std::optional<value> encoded = each.encode(thrown))
      std::tie(nearest, fields) = std::pair{each, std::move(*encoded)};
  }
  if (!nearest) return;
  if (fields.size > exception_bytes_max) throw input_error{"they take over 1 MiB"};
  if (!fields.refs.empty()) throw input_error{"they hold a ref or a handle"};
  described.registered_type = nearest->name;
  described.fields = fields.bytes.text();
} catch (const std::exception& cause) {
  described.message += fmt::format(" (its fields cannot travel: {})", cause.what());
}

void rethrow_for_user() {
  try {
    throw;
  } catch (const error& thrown) {
    const failure* const cause = inside_of(thrown).get();
    if (!cause || cause->registered_type.empty()) throw;
    for (const exception_type& each : registered_types().copy()) {
      if (each.name != cause->registered_type) continue;
      std::rethrow_exception(
          each.decode(value_from_bytes(cause->fields), {std::current_exception(), cause->message}));
    }
    throw;
  }
}

}  // namespace troupe::detail
