#include "services/launch/programs.hpp"

#include <unistd.h>

#include <sstream>

#include "base/system.hpp"

namespace troupe::detail {

bool is_executable(const std::filesystem::path& file) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(file, ignored) && ::access(file.c_str(), X_OK) == 0;
}

std::optional<std::filesystem::path> find_on_path(const std::string& name) {
  std::istringstream folders{environment_variable("PATH")};
  for (std::string folder; std::getline(folders, folder, ':');) {
    // Not canonical, since a virtual environment is known by the path of its link.
    if (auto file = std::filesystem::path{folder} / name; is_executable(file)) return absolute(file);
  }
  return std::nullopt;
}

std::optional<std::filesystem::path> default_python() {
  // If the wheel bundles its libraries, the command lies in `lib/python3.N/site-packages/troupe.scripts`.
  const auto own = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const auto beside =
      (own.filename() == "troupe.scripts" ? own / "../../../../bin" : own).lexically_normal() / "python3";
  return is_executable(beside) ? beside : find_on_path("python3");
}

}  // namespace troupe::detail
