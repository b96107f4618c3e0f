// libFuzzer's way in. The variable TROUPE_FUZZ_TARGET picks the target.

#include <cstdint>

#include "targets.hpp"
#include "troupe/errors.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  static const char* const name = std::getenv("TROUPE_FUZZ_TARGET");
  troupe::fuzz::targets.at(name ? name : "")->run({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const troupe::input_error&) {
  return 0;
}
