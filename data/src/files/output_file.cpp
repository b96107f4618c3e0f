#include "files/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>

#include "troupe/errors.hpp"

namespace troupe::detail::datasets {

namespace fs = std::filesystem;

output_file::output_file(const fs::path& file) : attempt_{"cannot write " + file.string()} {
  const auto refuse = [&](const std::string& why) {
    throw input_error{fmt::format("{}: {}", attempt_, why)};
  };
  try {
    if (fs::exists(file) && !fs::is_regular_file(file)) refuse("it is no regular file");
    file_ = fs::weakly_canonical(fs::absolute(file));
    fs::create_directories(file_.parent_path());
  } catch (const fs::filesystem_error& failure) {
    refuse(failure.code().message());
  }
  hidden_ = file_.parent_path() / fmt::format(".troupe-{:08x}.part", std::random_device{}());
  constexpr int flags = O_WRONLY | O_CLOEXEC;
  open_ = descriptor{::open(file_.parent_path().c_str(), flags | O_TMPFILE, 0666)};
  if (!open_) open_ = descriptor{::open(hidden_.c_str(), flags | O_CREAT | O_EXCL, 0666)};
  if (!open_) refuse(std::generic_category().message(errno));
  if (struct stat older{}; ::stat(file_.c_str(), &older) == 0) ::fchmod(open_.get(), older.st_mode & 0777);
}

output_file::~output_file() {
  ::unlink(hidden_.c_str());
}

void output_file::append(std::span<const std::byte> bytes) {
  write_all(open_, bytes, attempt_);
}

void output_file::commit(std::span<const std::byte> head) {
  checked(::lseek(open_.get(), 0, SEEK_SET), attempt_);
  append(head);
  checked(::fsync(open_.get()), attempt_);
  if (::access(hidden_.c_str(), F_OK) != 0) {
    const std::string unnamed = fmt::format("/proc/self/fd/{}", open_.get());
    checked(::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, hidden_.c_str(), AT_SYMLINK_FOLLOW), attempt_);
  }
  checked(::rename(hidden_.c_str(), file_.c_str()), attempt_);
}

}  // namespace troupe::detail::datasets
