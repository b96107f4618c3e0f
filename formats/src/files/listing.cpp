#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <memory>

#include "troupe/detail/formats/locations.hpp"
#include "troupe/detail/formats/text_file.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::formats {
namespace {

namespace fs = std::filesystem;

void add_local_files(const fs::path& input, const std::string& top, std::vector<file_entry>& files) {
  if (!fs::is_directory(input)) {
    if (!fs::exists(input)) throw input_error{fmt::format("{}: {}", input.string(), absence_of(input))};
    if (!fs::is_regular_file(input))
      throw input_error{fmt::format("{}: only regular files can be read", input.string())};
    return files.push_back({fs::absolute(input), fs::file_size(input)});
  }
  for (const fs::path& entry : fs::directory_iterator{fs::absolute(input)}) {
    if (!is_hidden(entry, top)) add_local_files(entry, top, files);
  }
}

std::vector<fs::path> matches_of(const fs::path& input) {
  if (is_url(input.native())) return {located(input)};
  if (fs::exists(input) || input.native().find_first_of("*?[") == std::string::npos) return {input};
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> freed{&found, globfree};
  if (glob(input.c_str(), GLOB_NOSORT, nullptr, &found) != 0)
    throw input_error{fmt::format("{}: nothing matches this pattern", input.string())};
  std::vector<fs::path> matches{found.gl_pathv, found.gl_pathv + found.gl_pathc};
  std::ranges::sort(matches);  // `glob` would sort by the locale.
  return matches;
}

std::vector<file_entry> files_at(const fs::path& input, const std::vector<std::string>& extensions) {
  std::vector<file_entry> files;
  if (is_url(input.native())) {
    files = use_arrow().files.list(input);
    if (files.empty()) throw input_error{fmt::format("{}: no such file or folder", without_query(input))};
    std::erase_if(files, [&](const file_entry& each) {
      return each.path != input.native() && is_hidden(each.path, input);
    });
  } else {
    add_local_files(input, located(input), files);
  }
  const auto is_other = [&](const file_entry& each) {
    return std::ranges::count(extensions, ending_of(each.path).extension) == 0;
  };
  if (!std::ranges::all_of(files, is_other)) std::erase_if(files, is_other);
  // Folder by folder: a slash comes before any other character.
  const auto rank = [](unsigned char c) { return c == '/' ? 0 : c; };
  std::ranges::sort(files, [&](const file_entry& a, const file_entry& b) {
    return std::ranges::lexicographical_compare(without_query(a.path), without_query(b.path), {}, rank, rank);
  });
  return files;
}

}  // namespace

std::vector<file_entry> list_files(const std::vector<fs::path>& inputs,
                                   const std::vector<std::string>& extensions) try {
  if (inputs.empty()) throw input_error{"the list of files to read is empty"};
  std::vector<file_entry> files;
  for (const fs::path& each : inputs) {
    const std::size_t before = files.size();
    for (const fs::path& match : matches_of(each))
      std::ranges::move(files_at(match, extensions), std::back_inserter(files));
    if (files.size() == before)
      throw input_error{fmt::format("{}: the folder holds no files", without_query(each))};
  }
  return files;
} catch (const fs::filesystem_error& failure) {
  throw input_error{fmt::format("{}: {}", failure.path1().string(), failure.code().message())};
}

}  // namespace troupe::detail::formats

std::string troupe::detail::absence_of(const std::filesystem::path& path) {
  if (path.is_absolute()) return "no such file or folder";
  std::error_code ignored;
  return fmt::format("no such file or folder in {}. Give the path from there, or in full",
                     std::filesystem::current_path(ignored).string());
}
