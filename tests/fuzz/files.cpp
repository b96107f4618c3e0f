#include <unistd.h>

#include <fstream>

#include "targets.hpp"

namespace troupe::fuzz {

std::filesystem::path fresh_folder() {
  static const struct scratch {
    ~scratch() { remove_all(path); }
    std::filesystem::path path =
        std::filesystem::temp_directory_path() / ("troupe-fuzz-" + std::to_string(getpid()));
  } own;
  remove_all(own.path);
  create_directories(own.path);
  return own.path;
}

void write_file(const std::filesystem::path& path, std::string_view contents) {
  std::ofstream{path, std::ios::binary} << contents;
}

std::string read_file(const std::filesystem::path& path) {
  std::ifstream in{path, std::ios::binary};
  return {std::istreambuf_iterator<char>{in}, {}};
}

}  // namespace troupe::fuzz
