// Catch2's own code takes long to compile, so it has a file that never changes.

#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>

int run_catch(int argc, char** argv) {
  return Catch::Session{}.run(argc, argv);
}
