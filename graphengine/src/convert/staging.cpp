#include "convert/staging.hpp"

#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>

#include "format/layout.hpp"
#include "parallel.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

namespace fs = std::filesystem;

bool is_bucket_name(const std::string& name) {
  return name.starts_with("bucket-") && name.ends_with(".troupe");
}

/// A damaged graph may be replaced too, so it is enough that all names fit and one file is recognisable.
void check_replaceable(const fs::path& output) {
  if (!fs::exists(output)) return;
  const auto refuse = [&](std::string_view reason) {
    throw input_error{
        fmt::format("{}: not replaced, since {}; choose another output", output.string(), reason)};
  };
  if (!fs::is_directory(output)) refuse("it is not a folder");
  bool recognised = false;
  for (const fs::directory_entry& entry : fs::directory_iterator{output}) {
    const std::string name = entry.path().filename();
    const bool ours = name == manifest_file_name || is_bucket_name(name);
    if (!ours || !entry.is_regular_file()) refuse(fmt::format("{} in it is no part of a troupe graph", name));
    recognised = recognised || is_graph_file(entry.path());
  }
  if (!recognised && !fs::is_empty(output)) refuse("it is not a troupe graph");
}

/// Removes symbolic links and a final slash, so that the folder itself is what gets renamed.
fs::path resolved(const fs::path& output) {
  if (output.empty()) throw input_error{"the output path is empty"};
  const fs::path full = fs::weakly_canonical(fs::absolute(output));
  return full.has_filename() ? full : full.parent_path();
}

fs::path create_root_for(const fs::path& output, bool replaces) {
  if (replaces) check_replaceable(output);
  fs::path root = output.parent_path() / ("." + output.filename().string() + ".troupe-staging");
  fs::create_directories(root);
  return root;
}

}  // namespace

staging::staging(const fs::path& output, bool replaces)
    : output_{resolved(output)},
      root_{create_root_for(output_, replaces)},
      lock_{open_path(root_, O_RDONLY)} {
  // Some network file systems have no locks, which is no reason to refuse.
  const bool taken = ::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  struct stat facts {};
  if (taken || (::fstat(lock_.get(), &facts) == 0 && facts.st_nlink == 0)) {
    throw input_error{fmt::format("{}: another conversion is writing it", output_.string())};
  }
  for (const fs::path& part : {graph(), scratch()}) {
    fs::remove_all(part);
    fs::create_directory(part);
  }
}

staging::~staging() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

// A crash at any point leaves a whole graph, and at worst some files that the next call removes.
void staging::commit_layer(const std::set<std::string>& kept) const {
  const std::vector<fs::path> added{fs::directory_iterator{graph()}, {}};
  in_parallel(added.size(), 1, [&](std::size_t first, std::size_t last) {
    for (; first < last; ++first) sync_to_disk(added[first]);
  });
  for (const fs::path& file : added) {
    if (file.filename() != manifest_file_name) fs::rename(file, output_ / file.filename());
  }
  sync_to_disk(output_);
  fs::rename(graph() / manifest_file_name, output_ / manifest_file_name);
  sync_to_disk(output_);
  for (const fs::path& file : std::vector<fs::path>{fs::directory_iterator{output_}, {}}) {
    if (is_bucket_name(file.filename()) && !kept.contains(file.filename())) fs::remove(file);
  }
}

void staging::commit() const {
  check_replaceable(output_);  // Checked again, as a conversion can take long.
  const fs::path former = scratch() / "former";
  const bool replacing = fs::exists(output_);
  if (replacing) fs::rename(output_, former);
  try {
    fs::rename(graph(), output_);
  } catch (const fs::filesystem_error&) {
    if (replacing) fs::rename(former, output_);
    throw;
  }
}

}  // namespace troupe::graph::internal
