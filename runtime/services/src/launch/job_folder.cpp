#include "services/launch/job_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/machine/credentials.hpp"
#include "protocol/messages/objects.hpp"

namespace troupe::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t packed_bytes_max = std::uint64_t{1} << 30;
constexpr std::size_t packed_files_max = 100'000;
constexpr std::size_t folders_kept = 100;
constexpr std::size_t file_piece_bytes = std::size_t{1} << 20;
/// Shipped files are dated to the start of 2000, which tells them from those that the job has written.
constexpr timespec shipped_time{946'684'800, 0};

struct packed_file {
  std::string path;
  bool is_folder = false;
  bool executable = false;
  buffer bytes{};
};

bool is_executable(const fs::directory_entry& file) {
  return (file.status().permissions() & fs::perms::owner_exec) != fs::perms::none;
}

buffer read_part(const fs::path& path, std::uint64_t offset, std::size_t size_max) {
  const descriptor file = open_file(path, O_RDONLY | O_NONBLOCK);
  buffer bytes = buffer::allocate(size_max);
  const std::string attempt = "read " + path.string();
  const ssize_t count =
      checked(pread(file.get(), bytes.writable().data(), size_max, static_cast<off_t>(offset)), attempt);
  return bytes.slice(0, static_cast<std::size_t>(count));
}

/// Tells a cluster's credentials from a user's own certificates by the cluster id in the organisation field.
bool is_credentials(const fs::path& file) try {
  if (file.extension() != ".pem" || !is_regular_file(file)) return false;
  const std::string cluster = identity_of(file).cluster;
  return cluster.size() == 2 * random_name().size() &&
         cluster.find_first_not_of("0123456789abcdef") == std::string::npos;
} catch (const error&) {
  return false;
}

/// Leaves out Git's history, Python's caches and virtual environments, and a cluster's state and credentials.
bool is_left_out(const fs::directory_entry& entry) {
  const fs::path& path = entry.path();
  if (path.filename() == ".git" || path.filename() == "__pycache__") return true;
  if (!entry.is_directory()) return is_credentials(path);
  return exists(path / "pyvenv.cfg") ||
         (exists(path / "cluster.json") && is_credentials(path / "credentials.pem"));
}

}  // namespace

descriptor pack_folder(const fs::path& folder) {
  // Sizes are summed first, so that a folder past the limits is refused before anything is read.
  std::vector<fs::directory_entry> entries;
  std::uint64_t bytes = 0;
  for (auto each = fs::recursive_directory_iterator{folder, fs::directory_options::follow_directory_symlink};
       each != fs::end(each); ++each) {
    if (is_left_out(*each)) {
      each.disable_recursion_pending();
    } else if (each->is_directory() || each->is_regular_file()) {
      bytes += entries.emplace_back(*each).is_directory() ? 0 : each->file_size();
    }
    if (bytes > packed_bytes_max || entries.size() > packed_files_max) {
      throw input_error{fmt::format("{} is too large to ship: the limits are {} and {} files",
                                    folder.string(), format_bytes(packed_bytes_max), packed_files_max)};
    }
  }
  std::ranges::sort(entries);
  std::vector<packed_file> files;
  files.reserve(entries.size());
  for (const fs::directory_entry& each : entries) {
    files.push_back({each.path().lexically_relative(folder), each.is_directory(), is_executable(each),
                     each.is_directory() ? buffer{} : read_part(each, 0, each.file_size())});
  }
  descriptor packed = shared_memory("troupe-folder", 0);
  write_all(packed, pack(files).bytes.span(), "pack the folder");
  return packed;
}

fs::path path_inside(const fs::path& folder, const fs::path& relative) {
  if (relative.empty() || relative.is_absolute() || std::ranges::count(relative, "..") > 0) {
    throw input_error{fmt::format("'{}' is not a path inside a job's folder", relative.string())};
  }
  return folder / relative;
}

job_folder::job_folder(fs::path path, const fs::path* packed) : path_{std::move(path)} {
  fs::create_directories(path_);
  try {
    if (packed) unpack(*packed);
  } catch (...) {
    remove_shipped();
    throw;
  }
}

job_folder::~job_folder() {
  remove_shipped();
}

void job_folder::unpack(const fs::path& packed) {
  const mapping contents{open_file(packed, O_RDONLY), mapping::access::read};
  for (const packed_file& each : decode<std::vector<packed_file>>({.bytes = {nullptr, contents.bytes()}})) {
    const fs::path target = path_inside(path_, each.path);
    if (each.is_folder) {
      fs::create_directories(target);
    } else if (!fs::exists(fs::symlink_status(target))) {
      const descriptor file = open_file(target, O_WRONLY | O_CREAT | O_EXCL, each.executable ? 0700 : 0600);
      try {
        write_all(file, each.bytes.span(), "write " + target.string());
      } catch (const error&) {
        fs::remove(target);
        throw;
      }
      futimens(file.get(), std::array{shipped_time, shipped_time}.data());
      shipped_.insert(target);
    }
  }
}

bool job_folder::is_as_shipped(const fs::path& file) const {
  struct stat status {};
  return shipped_.contains(file) && lstat(file.c_str(), &status) == 0 &&
         status.st_mtim.tv_sec == shipped_time.tv_sec;
}

void job_folder::remove_shipped() const {
  std::error_code ignored;
  std::vector<fs::path> entries{path_};
  for (fs::recursive_directory_iterator each{path_, ignored}; each != fs::end(each); each.increment(ignored))
    entries.push_back(*each);
  // Go in reverse: a folder is listed before its contents, but can be removed only when empty.
  for (auto each = entries.rbegin(); each != entries.rend(); ++each) {
    if (fs::is_directory(fs::symlink_status(*each, ignored)) || is_as_shipped(*each))
      fs::remove(*each, ignored);
  }
}

std::shared_ptr<job_folder> job_folders::open(const std::string& name, const fs::path* packed) {
  std::erase_if(in_use_, [](const auto& each) { return each.second.expired(); });
  if (const auto found = in_use_.find(name); found != in_use_.end()) return found->second.lock();
  remove_oldest();
  auto made = std::make_shared<job_folder>(path_inside(root_, name), packed);
  in_use_.emplace(name, made);
  return made;
}

void job_folders::remove_oldest() {
  std::error_code ignored;
  std::vector<std::pair<fs::file_time_type, fs::path>> ended;
  for (const fs::directory_entry& each : fs::directory_iterator{root_, ignored}) {
    if (!in_use_.contains(each.path().filename())) ended.emplace_back(each.last_write_time(ignored), each);
  }
  std::ranges::sort(ended, std::greater{});
  for (std::size_t i = folders_kept; i < ended.size(); ++i) fs::remove_all(ended[i].second, ignored);
}

void job_folders::on(endpoint, const files_wanted& message) {
  try {
    const fs::path folder = path_inside(root_, message.job);
    const auto in_use = in_use_.contains(message.job) ? in_use_.at(message.job).lock() : nullptr;
    std::vector<job_file> files;
    std::error_code wrote_nothing;
    for (const fs::directory_entry& each : fs::recursive_directory_iterator{folder, wrote_nothing}) {
      if (each.is_symlink() || !each.is_regular_file() || (in_use && in_use->is_as_shipped(each))) continue;
      files.push_back({each.path().lexically_relative(folder), is_executable(each)});
    }
    answer(out_, message.reply, files);
  } catch (const std::exception& cause) {
    refuse(out_, message.reply, {failure_kind::other, cause.what()});
  }
}

void job_folders::on(endpoint, const file_piece_wanted& message) {
  try {
    answer(out_, message.reply,
           read_part(path_inside(path_inside(root_, message.job), message.path), message.offset,
                     file_piece_bytes));
  } catch (const error& cause) {
    refuse(out_, message.reply, {failure_kind::other, cause.what()});
  }
}

}  // namespace troupe::detail
