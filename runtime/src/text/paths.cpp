#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <memory>

#include "text/text_file.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

namespace fs = std::filesystem;

/// Such as `.DS_Store` and `_SUCCESS`.
bool is_bookkeeping(const fs::path& entry) {
  const std::string name = entry.filename();
  return name.starts_with('.') || name.starts_with('_');
}

void add_files(const fs::path& input, std::vector<std::string>& files) {
  if (!fs::is_directory(input)) {
    if (!fs::exists(input)) throw input_error{fmt::format("{}: {}", input.string(), absence_of(input))};
    if (!fs::is_regular_file(input))
      throw input_error{fmt::format("{}: only regular files can be read", input.string())};
    return files.push_back(fs::absolute(input));
  }
  std::vector<fs::path> entries{fs::directory_iterator{input}, {}};
  std::erase_if(entries, is_bookkeeping);
  std::ranges::sort(entries);
  for (const fs::path& entry : entries) add_files(entry, files);
}

std::vector<fs::path> matches_of(const fs::path& input) {
  if (fs::exists(input) || input.native().find_first_of("*?[") == std::string::npos) return {input};
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> freed{&found, globfree};
  if (glob(input.c_str(), GLOB_NOSORT, nullptr, &found) != 0)
    throw input_error{fmt::format("{}: nothing matches this pattern", input.string())};
  std::vector<fs::path> matches{found.gl_pathv, found.gl_pathv + found.gl_pathc};
  std::ranges::sort(matches);  // `glob` would sort by the locale.
  return matches;
}

}  // namespace

std::string absence_of(const fs::path& path) {
  if (path.is_absolute()) return "no such file or folder";
  std::error_code ignored;
  return fmt::format("no such file or folder in {}. Give the path from there, or in full",
                     fs::current_path(ignored).string());
}

std::vector<std::string> files_in(const std::vector<fs::path>& inputs) try {
  if (inputs.empty()) throw input_error{"the list of files to read is empty"};
  std::vector<std::string> files;
  for (const fs::path& each : inputs) {
    const std::size_t before = files.size();
    for (const fs::path& match : matches_of(each)) add_files(match, files);
    if (files.size() == before)
      throw input_error{fmt::format("{}: the folder holds no files", each.string())};
  }
  return files;
} catch (const fs::filesystem_error& failure) {
  throw input_error{fmt::format("{}: {}", failure.path1().string(), failure.code().message())};
}

}  // namespace troupe::detail
