#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace troupe::detail {

/// Throws `error` with `attempt` and the text of `errno`.
[[noreturn]] void throw_system_error(std::string_view attempt);

/// Throws `overloaded_error` for a thread or a process that the kernel would not start.
[[noreturn]] void throw_process_limit(std::string_view attempt);

template <class Result>
Result checked(Result result, std::string_view attempt) {
  if (result < 0) throw_system_error(attempt);
  return result;
}

class descriptor {
public:
  descriptor() = default;
  explicit descriptor(int fd) : fd_{fd} {}
  descriptor(descriptor&& other) noexcept : fd_{std::exchange(other.fd_, -1)} {}
  descriptor& operator=(descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  descriptor duplicate() const;

private:
  int fd_ = -1;
};

/// A whole file, mapped and shared.
class mapping {
public:
  enum class access : bool { read, write };

  mapping() = default;
  mapping(const descriptor& file, access mode);
  mapping(mapping&& other) noexcept : bytes_{std::exchange(other.bytes_, {})} {}
  mapping& operator=(mapping other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~mapping();

  std::span<std::byte> bytes() const { return bytes_; }

private:
  std::span<std::byte> bytes_;
};

/// Zeroed memory that has no name in any file system, and costs nothing until it is touched.
descriptor shared_memory(const char* label, std::size_t size);

descriptor open_file(const std::filesystem::path& path, int flags, int mode = 0600);
void write_all(const descriptor& file, std::span<const std::byte> bytes, std::string_view attempt);
/// Replaces the file atomically, and returns once it is on disk. Only its owner can read the new file.
void replace_file(const std::filesystem::path& path, std::string_view contents);

std::string environment_variable(const char* name);

/// Every channel and child costs descriptors, and the usual soft limit is 1,024.
void raise_descriptor_limit();

/// Whether this process could open that many more descriptors. It opens none to find out.
bool has_spare_descriptors(std::size_t count);
/// The end of a sentence whose subject the caller supplies.
inline constexpr const char* lacks_descriptors =
    "is short of file descriptors: start it with a higher `ulimit -n`";

std::string format_bytes(std::uint64_t bytes);

}  // namespace troupe::detail
