#pragma once

namespace troupe::detail {

/// A public type befriends this, and keeps what only the library may see behind a private `inside()`.
struct access {
  template <class Outer>
  static decltype(auto) inside(Outer& outer) {
    return outer.inside();
  }
};

/// Such as a ref's object or a tensor's buffer. Throws `input_error` for a ref, handle, node or plan that is
/// empty.
template <class Outer>
decltype(auto) inside_of(Outer&& outer) {
  return access::inside(outer);
}

}  // namespace troupe::detail
