#pragma once

// A test and its calls run in different processes, and signal each other through files.

#include <filesystem>
#include <string>

#include "support/helpers.hpp"

namespace troupe::test {

/// Can be passed to calls. Its folder belongs to a `scratch_folder`.
struct signals {
  void raise(const std::string& name) const { std::filesystem::create_directory(folder + "/" + name); }
  bool is_raised(const std::string& name) const { return std::filesystem::exists(folder + "/" + name); }
  [[nodiscard]] bool await(const std::string& name) const {
    return eventually([&] { return is_raised(name); });
  }

  /// Returns how often it has been called with that name, this time included.
  int count(const std::string& name) const {
    int times = 1;
    while (!std::filesystem::create_directory(folder + "/" + name + std::to_string(times))) ++times;
    return times;
  }

  std::string folder;
};

struct with_signals {
  scratch_folder scratch;
  signals board{scratch.path()};
};

}  // namespace troupe::test
