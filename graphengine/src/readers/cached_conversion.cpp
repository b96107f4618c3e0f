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

constexpr const char* source_link = "source";
/// A source that this machine cannot see may be on another.
constexpr std::chrono::hours unused_time_max{24};

/// Removes what was derived from folders that are gone.
void remove_orphans(const fs::path& cache) {
  std::error_code raced;
  for (const fs::path& each : std::vector<fs::path>{fs::directory_iterator{cache}, {}}) {
    const auto used = last_write_time(each, raced);
    if (!raced && is_symlink(each / source_link, raced) && !exists(each / source_link, raced) &&
        fs::file_time_type::clock::now() - used > unused_time_max)
      remove_all(each, raced);
  }
}

}  // namespace

fs::path cached_graph(const std::string& source, std::string_view purpose, std::string_view state,
                      detail::function_ref<void(const fs::path&)> make) try {
  const detail::home home;
  home.create();
  const fs::path versions = home.converted_graphs() / digest(source + std::string{purpose});
  fs::path current = versions / digest(fmt::format("{}\n{}", TROUPE_VERSION, state));
  create_directories(versions);
  // Another process may be making the same conversion.
  const detail::descriptor lock = open_path(versions, O_RDONLY);
  while (::flock(lock.get(), LOCK_EX) != 0 && errno == EINTR) {
  }
  last_write_time(versions, fs::file_time_type::clock::now());
  if (exists(current)) return current;
  for (const fs::path& stale : std::vector<fs::path>{fs::directory_iterator{versions}, {}}) remove_all(stale);
  create_directory_symlink(source, versions / source_link);
  remove_orphans(home.converted_graphs());
  make(current);
  return current;
} catch (const fs::filesystem_error& failure) {
  throw input_error{fmt::format("{}: {}", failure.path1().string(), failure.code().message())};
}

fs::path loadable(const fs::path& folder) try {
  if (!is_deepgnn_binary(folder)) return folder;
  std::string state;
  for (const auto& [file, size] : detail::formats::list_files({folder})) {
    state += fmt::format("{} {} {}\n", fs::path{file}.filename().string(), fs::file_size(file),
                         fs::last_write_time(file).time_since_epoch().count());
  }
  return cached_graph(canonical(folder), "", state, [&](const fs::path& output) { convert(folder, output); });
} catch (const fs::filesystem_error& failure) {
  throw input_error{fmt::format("{}: {}", failure.path1().string(), failure.code().message())};
}

}  // namespace troupe::graph::internal
