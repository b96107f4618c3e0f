#include "troupe/detail/invariant.hpp"

#include <cstdio>
#include <cstdlib>

namespace troupe::detail {

void invariant_broken(const char* claim, std::source_location where) {
  std::fprintf(stderr, "troupe has a bug: %s:%u expected that %s\n", where.file_name(), where.line(), claim);
  std::abort();
}

}  // namespace troupe::detail
