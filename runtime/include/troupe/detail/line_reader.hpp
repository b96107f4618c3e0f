#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace troupe::detail {

class byte_stream;

/// Streams the lines of a text file. The content tells whether it is plain, gzip or xz, and whether it is
/// UTF-16, which is turned into UTF-8. Lines end in LF, CRLF or CR, and the last one need not.
/// Every failure is an `input_error` that names the file.
class line_reader {
public:
  static constexpr std::size_t line_bytes_max = std::size_t{64} << 20;

  explicit line_reader(std::filesystem::path file);
  line_reader(line_reader&&) noexcept;
  line_reader& operator=(line_reader&&) noexcept;
  ~line_reader();

  /// The next line without its ending, valid until the next call; nothing after the last.
  std::optional<std::string_view> next();

  /// Of the line that `next` returned last, counted from 1.
  std::uint64_t line_number() const { return line_number_; }
  const std::filesystem::path& file() const { return file_; }

  /// Throws an `input_error` about the current line: `FILE:LINE: problem`.
  [[noreturn]] void fail(std::string_view problem) const;

private:
  std::filesystem::path file_;
  std::unique_ptr<byte_stream> text_;
  std::uint64_t line_number_ = 0;
};

/// The files that an input path stands for: itself, or a folder's files in name order without the hidden
/// ones. Throws `input_error` if it is missing, or is a folder with no files or with folders inside.
std::vector<std::filesystem::path> input_files(const std::filesystem::path& input);

}  // namespace troupe::detail
