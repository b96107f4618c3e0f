#include <iostream>

#include "command_line/command_line.hpp"

int main(int argc, char** argv) {
  using namespace troupe::cli;
  try {
    command_line line{argc, argv};
    declare_cluster_commands(line);
    declare_job_commands(line);
    declare_cache_commands(line);
    declare_observing_commands(line);
    declare_serving_commands(line);
    declare_graph_commands(line);
    declare_usage_commands(line);
    return line.run();
  } catch (const std::exception& cause) {
    std::cerr << "troupe: " << cause.what() << '\n';
    return 1;
  }
}
