#pragma once

#include <version>

// Every public header includes this one. With these settings a program would link, and then crash.
#if defined(__GLIBCXX__) && !_GLIBCXX_USE_CXX11_ABI
#error "troupe needs the current ABI of std::string: compile without -D_GLIBCXX_USE_CXX11_ABI=0"
#endif
#ifdef _GLIBCXX_DEBUG
#error "troupe needs the usual layout of containers: use -D_GLIBCXX_ASSERTIONS in place of -D_GLIBCXX_DEBUG"
#endif
#ifdef _LIBCPP_VERSION
#error "troupe is built with libstdc++: compile without -stdlib=libc++"
#endif

namespace troupe::detail {

/// A public type befriends this, and keeps what only the library may see behind a private `inside()`.
struct access {
  template <class Outer>
  static decltype(auto) inside(Outer& outer) {
    return outer.inside();
  }
  /// See troupe/detail/awaiting.hpp.
  template <class Outer>
  static auto source(Outer& outer) -> decltype(outer.await_source()) {
    return outer.await_source();
  }
};

/// The internals of a public type, such as a ref's object. Throws `input_error` if `outer` is empty.
template <class Outer>
decltype(auto) inside_of(Outer&& outer) {
  return access::inside(outer);
}

}  // namespace troupe::detail
