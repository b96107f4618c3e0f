#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>

namespace troupe::bench {

struct scratch {
  scratch() { create_directory(path); }
  scratch(scratch&&) = delete;
  ~scratch() { remove_all(path); }

  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("troupe-graph-" + std::to_string(getpid()));
};

}  // namespace troupe::bench
