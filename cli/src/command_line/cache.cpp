#include "command_line/command_line.hpp"

namespace troupe::cli {

void declare_cache_commands(command_line& line) {
  auto& function = line.slot<std::string>();

  CLI::App& cache =
      *line.root().add_subcommand("cache", "Show or drop the results of cached tasks")->require_subcommand(1);
  line.add_listing(cache, "list", "List them by function and version", list_cache);
  line.add_remote(cache, "clear", "Drop them, so that they are computed again",
                  [&](const target& cluster) { return clear_cache(cluster, function); })
      .add_option("FUNCTION", function, "Only this function's [default: all but runtime_env]");
}

}  // namespace troupe::cli
