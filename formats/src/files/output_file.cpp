#include "troupe/detail/formats/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/entropy.hpp"
#include "base/system.hpp"
#include "troupe/detail/formats/byte_stream.hpp"
#include "troupe/detail/formats/locations.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::formats {

namespace fs = std::filesystem;

struct output_file::state {
  std::string location;
  std::string attempt = "cannot write " + without_query(location);
  fs::path hidden{};
  descriptor open{};
};

output_file::output_file(std::string location) : state_{new state{std::move(location)}} {
  auto& [file, attempt, hidden, open] = *state_;
  const auto refuse = [this](const std::string& why) {
    throw input_error{fmt::format("{}: {}", state_->attempt, why)};
  };
  fs::path folder;
  try {
    if (!is_url(file)) {
      if (fs::exists(file) && !fs::is_regular_file(file)) refuse("it is no regular file");
      file = fs::weakly_canonical(file);
    }
    folder = is_url(file) ? fs::temp_directory_path() : fs::path{file}.parent_path();
    fs::create_directories(folder);
  } catch (const fs::filesystem_error& failure) {
    refuse(failure.code().message());
  }
  hidden = folder / fmt::format(".troupe-{:016x}.part", fresh_seed());
  constexpr int flags = O_WRONLY | O_CLOEXEC;
  open = descriptor{::open(folder.c_str(), flags | O_TMPFILE, 0666)};
  if (!open) open = descriptor{::open(hidden.c_str(), flags | O_CREAT | O_EXCL, 0666)};
  if (!open) refuse(std::generic_category().message(errno));
  if (struct stat older{}; ::stat(file.c_str(), &older) == 0) ::fchmod(open.get(), older.st_mode & 0777);
}

output_file::~output_file() {
  ::unlink(state_->hidden.c_str());
}

void output_file::append(std::string_view bytes) const {
  write_all(state_->open, bytes_of(bytes), state_->attempt);
}

std::string output_file::draft() const {
  return fmt::format("/proc/self/fd/{}", state_->open.get());
}

void output_file::commit() const {
  const auto& [file, attempt, hidden, open] = *state_;
  if (is_url(file)) {
    const std::unique_ptr<byte_stream> bytes = open_file(draft());
    return use_arrow().files.write(file, [&](std::span<char> room) { return bytes->read(room); });
  }
  checked(::fsync(open.get()), attempt);
  if (::access(hidden.c_str(), F_OK) != 0)
    checked(::linkat(AT_FDCWD, draft().c_str(), AT_FDCWD, hidden.c_str(), AT_SYMLINK_FOLLOW), attempt);
  checked(::rename(hidden.c_str(), file.c_str()), attempt);
}

void make_durable(const std::string& location) {
  if (!is_url(location))
    checked(::fsync(detail::open_file(location, O_RDONLY).get()), "cannot write " + location);
}

}  // namespace troupe::detail::formats
