#pragma once

// The container that all of a graph's files share: a preamble, checksummed arrays, then a header that says
// where the arrays are.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <span>
#include <string_view>

namespace troupe::graph::internal {

struct section {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t checksum = 0;
};

/// Identifies a file's whole content: the checksum covers the header, which holds those of the arrays.
struct fingerprint {
  std::uint64_t size = 0;
  std::uint64_t checksum = 0;

  friend bool operator==(const fingerprint&, const fingerprint&) = default;
};

/// Throws an `input_error` for the system call on `path` that has just failed.
[[noreturn]] void throw_errno(const std::filesystem::path& path);

/// Whether `path` starts like a file of a graph, of any version.
bool is_graph_file(const std::filesystem::path& path);

class file_writer {
public:
  explicit file_writer(std::filesystem::path path);

  template <class Range>
  section append(const Range& items) {
    return append_bytes(std::as_bytes(std::span{items}));
  }
  fingerprint finish(std::span<const std::byte> header);

private:
  section append_bytes(std::span<const std::byte> bytes);
  void write(std::span<const std::byte> bytes);

  std::filesystem::path path_;
  std::ofstream out_;
  std::uint64_t size_ = 0;
};

/// A file mapped read-only. Opening it checks the version, the size and the header.
class mapped_file {
public:
  explicit mapped_file(std::filesystem::path path);

  fingerprint identity() const { return identity_; }
  std::span<const std::byte> header() const { return header_; }

  /// Reads the array through once, to check it.
  template <class T>
  std::span<const T> array(const section& where) const {
    return {reinterpret_cast<const T*>(verified(where)), where.size / sizeof(T)};
  }

  /// Throws an `input_error` that names the file.
  [[noreturn]] void refuse(std::string_view problem) const;

private:
  void map();
  const std::byte* verified(const section& where) const;

  std::filesystem::path path_;
  std::shared_ptr<const std::byte> bytes_;
  fingerprint identity_;
  std::span<const std::byte> header_;
};

}  // namespace troupe::graph::internal
