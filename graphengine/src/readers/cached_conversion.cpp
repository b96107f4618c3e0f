#include "readers/cached_conversion.hpp"

#include <fmt/core.h>
#include <sys/file.h>
#include <xxhash.h>

#include "base/machine/home.hpp"
#include "base/version.hpp"
#include "format/file.hpp"
#include "readers/formats.hpp"
#include "troupe/detail/formats/locations.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

namespace fs = std::filesystem;

std::string digest(std::string_view text) {
  return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

}  // namespace

fs::path loadable(const fs::path& folder) try {
  if (!is_deepgnn_binary(folder)) return folder;
  std::string state = TROUPE_VERSION "\n";
  for (const auto& [file, size] : detail::formats::list_files({folder})) {
    state += fmt::format("{} {} {}\n", fs::path{file}.filename().string(), fs::file_size(file),
                         fs::last_write_time(file).time_since_epoch().count());
  }
  const detail::home home;
  home.create();
  const fs::path versions = home.converted_graphs() / digest(canonical(folder).native());
  fs::path current = versions / digest(state);
  create_directories(versions);
  // Another process may be making the same conversion.
  const detail::descriptor lock = open_path(versions, O_RDONLY);
  while (::flock(lock.get(), LOCK_EX) != 0 && errno == EINTR) {
  }
  if (exists(current)) return current;
  for (const fs::path& stale : std::vector<fs::path>{fs::directory_iterator{versions}, {}}) remove_all(stale);
  convert(folder, current);
  return current;
} catch (const fs::filesystem_error& failure) {
  throw input_error{fmt::format("{}: {}", failure.path1().string(), failure.code().message())};
}

}  // namespace troupe::graph::internal
