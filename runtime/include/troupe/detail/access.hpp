#pragma once

namespace troupe::detail {

/// A public type befriends this, and keeps what only the library may see behind a private `inside()`.
struct access {
  template <class Outer>
  static decltype(auto) inside(Outer& outer) {
    return outer.inside();
  }
};

/// The internals of a public type, such as a ref's object. Throws `input_error` if `outer` is empty.
template <class Outer>
decltype(auto) inside_of(Outer&& outer) {
  return access::inside(outer);
}

}  // namespace troupe::detail
