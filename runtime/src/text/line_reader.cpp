#include "troupe/detail/line_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "text/byte_stream.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
line_reader::line_reader(std::filesystem::path file)
    : file_{std::move(file)}, text_{as_utf8(decompressed(open_file(file_)))} {}
line_reader::line_reader(line_reader&&) noexcept = default;
line_reader& line_reader::operator=(line_reader&&) noexcept = default;
line_reader::~line_reader() = default;

std::optional<std::string_view> line_reader::next() {
  std::string_view text = text_->peek();
  if (text.empty()) return std::nullopt;
  ++line_number_;

  std::size_t length = 0;
  while (true) {
    length += find_line_ending(text.substr(length));
    if (length > line_bytes_max) fail(fmt::format("the line is longer than {} MiB", line_bytes_max >> 20));
    const bool found = length < text.size();
    text = text_->peek(length + 2);  // Enough to tell CRLF from CR.
    if (found || length == text.size()) break;
  }
  const std::size_t ending = text.substr(length).starts_with("\r\n") ? 2 : 1;
  text_->consume(std::min(text.size(), length + ending));
  return text.substr(0, length);
}

void line_reader::fail(std::string_view problem) const {
  throw input_error{fmt::format("{}:{}: {}", file_.string(), line_number_, problem)};
}

std::vector<std::filesystem::path> input_files(const std::filesystem::path& input) try {
  namespace fs = std::filesystem;
  if (!fs::exists(input)) throw input_error{fmt::format("{}: no such file or folder", input.string())};
  if (!fs::is_directory(input)) return {input};

  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator{input}) {
    if (entry.path().filename().native().starts_with('.')) continue;
    if (entry.is_directory()) {
      throw input_error{fmt::format("{}: an input folder may hold only files, but {} is a folder",
                                    input.string(), entry.path().filename().string())};
    }
    files.push_back(entry.path());
  }
  if (files.empty()) throw input_error{fmt::format("{}: the folder holds no files", input.string())};
  std::ranges::sort(files);
  return files;
} catch (const std::filesystem::filesystem_error& failure) {
  throw input_error{fmt::format("{}: {}", input.string(), failure.code().message())};
}

}  // namespace troupe::detail
