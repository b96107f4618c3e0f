#pragma once

// Converts Python objects to values. Plain data is encoded as in C++, so either language reads it. Any other
// object is pickled whole. Plain data with aliases or handles is pickled and gets a plain stand-in too.

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "interpreter.hpp"
#include "troupe/detail/encoding.hpp"
#include "troupe/errors.hpp"

namespace troupe::python {

using detail::large_values;
using detail::value;

struct object_ref {
  detail::object held;
  std::uint64_t latest_wait = 0;  ///< Lets `wait` find a repeat without a set.
};

/// What a handle keeps its actor or deployment alive with.
struct actor_reference {
  detail::object held;
};

/// The first part of an opaque value.
enum class opaque_form : std::uint8_t {
  pickle,    ///< Then the stream, a list of its buffers, and a list of its refs and handles.
  code,      ///< Then its key, its role, and the pickle of the function or class.
  keywords,  ///< Then the names of the arguments before it.
  context,   ///< Then what the call is to know of its own options.
};

/// Describes an object for error messages, such as `argument 2 of add`. Called only when pickling.
using role_namer = detail::function_ref<std::string()>;

class pickled {
public:
  /// Raises `TypeError`, naming the part that cannot be pickled.
  pickled(nb::handle item, const std::string& role);
  void write(detail::writer out) const;
  /// Returns the slot for its stand-in.
  detail::writer write_with_placeholder(detail::writer out) const;

private:
  void write_parts(detail::list_writer parts) const;

  std::string description_;
  detail::buffer stream_;
  std::vector<detail::buffer> buffers_;
  std::vector<std::pair<detail::object, bool>> held_;  ///< True for a handle's reference.
};

/// Lets go of the GIL while it copies a large object.
value to_value(nb::handle item, role_namer role, large_values placement = large_values::to_store);

/// The value's bytes must be in this process: see `opened`.
nb::object from_value(const value& encoded);
nb::object read_object(const detail::reader& in);
/// Call it without the GIL, since the bytes may have to come from another node.
value opened(const value& encoded);

template <class T>
nb::object to_python(const T& item) {
  return from_value(detail::encode(item, large_values::on_heap));
}

template <class T>
T from_python(nb::handle item) {
  return detail::decode<T>(to_value(
      item, [] { return std::string{"an option"}; }, large_values::on_heap));
}

/// For the `__reduce__` of a class with a codec: its bytes, and the refs and handles inside.
nb::object state_of(const value& encoded);
value value_of_state(nb::handle state);

}  // namespace troupe::python
