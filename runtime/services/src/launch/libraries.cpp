#include "services/launch/libraries.hpp"

#include <link.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "services/launch/child.hpp"

namespace troupe::detail {
namespace {

bool is_own(const std::filesystem::path& library) {
  constexpr std::array system_folders{"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"};
  // The C library works only with the loader that it came with.
  constexpr std::array of_the_loader{"ld-linux", "libc.so",       "libm.so",
                                     "libdl.so", "libpthread.so", "librt.so"};
  std::error_code missing;
  const std::string path = std::filesystem::canonical(library, missing);
  return !missing &&
         std::ranges::none_of(system_folders, [&](const char* each) { return path.starts_with(each); }) &&
         std::ranges::none_of(
             of_the_loader, [&](const char* each) { return library.filename().string().starts_with(each); });
}

std::optional<std::string_view> between(std::string_view text, std::string_view before, std::size_t end) {
  const std::size_t start = text.find(before);
  if (start == std::string_view::npos || end == std::string_view::npos || end < start + before.size())
    return std::nullopt;
  return text.substr(start + before.size(), end - start - before.size());
}

}  // namespace

std::vector<std::string> own_libraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* loaded, std::size_t, void* found) {
        if (is_own(loaded->dlpi_name))
          static_cast<std::vector<std::string>*>(found)->push_back(
              std::filesystem::absolute(loaded->dlpi_name));
        return 0;
      },
      &paths);
  return paths;
}

std::vector<std::string> own_libraries_of(const std::filesystem::path& executable) {
  std::istringstream listing{run_command({"ldd", absolute(executable)}, std::chrono::seconds{60}).output};
  std::vector<std::string> paths;
  // Each line is NAME => PATH (ADDRESS).
  for (std::string line; std::getline(listing, line);) {
    if (const auto path = between(line, " => ", line.rfind(" (0x")); path && is_own(*path))
      paths.emplace_back(*path);
  }
  return paths;
}

std::optional<std::string> library_missed_in(std::string_view errors) {
  return std::optional<std::string>{
      between(errors, "error while loading shared libraries: ", errors.find(": cannot open shared object"))};
}

}  // namespace troupe::detail
