#pragma once

#include <filesystem>

#include "base/system.hpp"

namespace troupe::detail::datasets {

/// A file that appears whole or not at all. Until then it has no name, where the file system allows that.
class output_file {
public:
  /// Makes the folders above it. Throws `input_error` if it cannot be written.
  explicit output_file(const std::filesystem::path& file);
  output_file(const output_file&) = delete;
  output_file& operator=(const output_file&) = delete;
  ~output_file();

  void append(std::span<const std::byte> bytes);
  /// Writes `head` over the first bytes, and replaces any file of that name.
  void commit(std::span<const std::byte> head);

private:
  std::filesystem::path file_;
  std::filesystem::path hidden_;
  std::string attempt_;
  descriptor open_;
};

}  // namespace troupe::detail::datasets
