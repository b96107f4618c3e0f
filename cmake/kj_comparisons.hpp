#pragma once

// Cap'n Proto 0.9 compares `const char*` with `kj::StringPtr` through reversed operators, which compilers
// that implement P2468 (Clang 16, GCC 13) no longer consider. The build includes this before its headers.

#if defined(__clang__) || __GNUC__ >= 13
#include <capnp/common.h>
#include <kj/string.h>

#if CAPNP_VERSION < 10000
namespace kj {

inline bool operator==(const char* a, const StringPtr& b) {
  return b.operator==(a);
}

inline bool operator!=(const char* a, const StringPtr& b) {
  return !b.operator==(a);
}

}  // namespace kj
#endif
#endif
