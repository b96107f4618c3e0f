#include <cstdlib>

#include "troupe/cluster.hpp"

int run_catch(int argc, char** argv);

int main(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv, {.cpus = 2});
  // Property tests draw the same cases on every run, unless RC_PARAMS says otherwise.
  setenv("RC_PARAMS", "seed=1", 0);
  return run_catch(argc, argv);
}
