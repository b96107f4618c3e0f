// A later version of the application `one_model` of serving_scenarios.cpp, in an executable of its own.

#include <thread>

#include "troupe/dag.hpp"

namespace {

struct model {
  std::string answer(int milliseconds) const {
    std::this_thread::sleep_for(std::chrono::milliseconds{milliseconds});
    return "second";
  }
};

}  // namespace

int main(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv);
  const auto [ms] = troupe::inputs<int>("ms");
  const auto replicas = troupe::deployment<model>({.replicas = 2, .max_ongoing = 8}).bind();
  return troupe::serve(replicas.method<&model::answer>().bind(ms), {.name = argv[1]}).version() > 1 ? 0 : 1;
}
