#include "base/system.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <system_error>

#include "base/ids.hpp"
#include "troupe/detail/buffer.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {

void throw_system_error(std::string_view attempt) {
  const int cause = errno;
  throw error{fmt::format("cannot {}: {}{}", attempt, std::generic_category().message(cause),
                          cause == EMFILE ? "; raise `ulimit -n`" : "")};
}

void throw_process_limit(std::string_view attempt) {
  throw overloaded_error{
      fmt::format("cannot {}: the limit on processes and threads is reached; raise `ulimit -u`, or the "
                  "container's limit on pids",
                  attempt)};
}

descriptor::~descriptor() {
  if (fd_ >= 0) close(fd_);
}

descriptor descriptor::duplicate() const {
  return descriptor{checked(fcntl(fd_, F_DUPFD_CLOEXEC, 0), "duplicate a descriptor")};
}

mapping::mapping(const descriptor& file, access mode) {
  struct stat status {};
  checked(fstat(file.get(), &status), "measure a file");
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return;
  const int protection = mode == access::write ? PROT_READ | PROT_WRITE : PROT_READ;
  void* const start = mmap(nullptr, size, protection, MAP_SHARED | MAP_NORESERVE, file.get(), 0);
  if (start == MAP_FAILED) throw_system_error(fmt::format("map {}", format_bytes(size)));
  // The kernel would write all of a store into a core file, also the pages that were never used.
  madvise(start, size, MADV_DONTDUMP);
  bytes_ = {static_cast<std::byte*>(start), size};
}

mapping::~mapping() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

descriptor shared_memory(const char* label, std::size_t size) {
  descriptor memory{checked(memfd_create(label, MFD_CLOEXEC), "create shared memory")};
  checked(ftruncate(memory.get(), static_cast<off_t>(size)), "size shared memory");
  return memory;
}

descriptor open_file(const std::filesystem::path& path, int flags, int mode) {
  const std::string attempt = "open " + path.string();
  return descriptor{checked(open(path.c_str(), flags | O_CLOEXEC, mode), attempt)};
}

void write_all(const descriptor& file, std::span<const std::byte> bytes, std::string_view attempt) {
  while (!bytes.empty()) {
    const ssize_t written = write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    bytes = bytes.subspan(static_cast<std::size_t>(checked(written, attempt)));
  }
}

void replace_file(const std::filesystem::path& path, std::string_view contents) {
  const std::string attempt = "write " + path.string();
  // Hosts may share the folder.
  const std::filesystem::path draft = fmt::format("{}.{}.part", path.string(), random_name());
  const descriptor file = open_file(draft, O_WRONLY | O_CREAT | O_EXCL);
  write_all(file, std::as_bytes(std::span{contents}), attempt);
  checked(fsync(file.get()), attempt);
  std::filesystem::rename(draft, path);
  checked(fsync(open_file(absolute(path).parent_path(), O_RDONLY | O_DIRECTORY).get()), attempt);
}

std::string environment_variable(const char* name) {
  const char* const text = std::getenv(name);
  return text ? text : "";
}

void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

bool has_spare_descriptors(std::size_t count) {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return true;
  // The kernel hands out the lowest free number, so the search from the top is short.
  for (auto fd = static_cast<int>(std::min<rlim_t>(limit.rlim_cur, INT_MAX)); count > 0 && fd-- > 0;) {
    if (fcntl(fd, F_GETFD) < 0) --count;
  }
  return count == 0;
}

std::string format_bytes(std::uint64_t bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024; amount /= 1024) ++unit;
  return fmt::format("{:.4g} {}", amount, units[unit]);
}

}  // namespace troupe::detail
