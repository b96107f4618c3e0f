#include "troupe/detail/formats/byte_stream.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "troupe/detail/formats/locations.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t read_bytes = std::size_t{64} << 10;

class file_stream final : public byte_stream {
public:
  explicit file_stream(const std::filesystem::path& file)
      : byte_stream{file.string()}, descriptor_{::open(file.c_str(), O_RDONLY | O_CLOEXEC)} {
    if (descriptor_ < 0) fail_with(errno);
  }
  ~file_stream() override { ::close(descriptor_); }

private:
  std::size_t produce(std::span<char> room) override {
    while (true) {
      const ssize_t count = ::read(descriptor_, room.data(), room.size());
      if (count >= 0) return static_cast<std::size_t>(count);
      if (errno != EINTR) fail_with(errno);
    }
  }

  bool seek_ahead(std::uint64_t count) override {
    return ::lseek(descriptor_, static_cast<off_t>(count), SEEK_CUR) >= 0;
  }

  [[noreturn]] void fail_with(int code) const {
    fail(code == EISDIR ? "this is a folder, not a file" : std::generic_category().message(code));
  }

  int descriptor_;
};

class url_stream final : public byte_stream {
public:
  explicit url_stream(const std::string& url)
      : byte_stream{formats::without_query(url)}, file_{formats::use_arrow().files.open(url)} {}

private:
  /// Each read is a network request, so the read-ahead doubles while the reader continues.
  std::size_t produce(std::span<char> room) override try {
    if (unread_.empty() && room.size() >= ahead_bytes_) return file_.read(room);
    if (unread_.empty()) {
      ahead_.resize(ahead_bytes_);
      unread_ = {ahead_.data(), file_.read(ahead_)};
      ahead_bytes_ = std::min<std::size_t>(2 * ahead_bytes_, 16 << 20);
    }
    const std::size_t count = unread_.copy(room.data(), room.size());
    unread_.remove_prefix(count);
    return count;
  } catch (const input_error& cause) {
    fail(cause.what());
  }

  bool seek_ahead(std::uint64_t count) override {
    const std::size_t held = std::min<std::uint64_t>(count, unread_.size());
    unread_.remove_prefix(held);
    file_.skip(count - held);
    return true;
  }

  formats::opened_url file_;
  std::size_t ahead_bytes_ = 4 * read_bytes;
  std::vector<char> ahead_;
  std::string_view unread_;
};

}  // namespace

std::size_t byte_stream::read(std::span<char> room) {
  std::size_t filled = 0;
  while (filled < room.size() && (begin_ < end_ || !ended_)) {
    const std::span rest = room.subspan(filled);
    if (begin_ == end_ && rest.size() >= read_bytes) {
      const std::size_t count = produce(rest);
      ended_ = count == 0;
      filled += count;
    } else {
      const std::size_t count = peek().copy(rest.data(), rest.size());
      consume(count);
      filled += count;
    }
  }
  return filled;
}

void byte_stream::fail(std::string_view problem) const {
  throw input_error{fmt::format("{}: {}", name_, problem)};
}

void byte_stream::skip(std::uint64_t count) {
  while (count > 0 && !(begin_ == end_ && seek_ahead(count)) && !peek().empty()) {
    const std::size_t step = std::min<std::uint64_t>(count, end_ - begin_);
    consume(step);
    count -= step;
  }
}

void byte_stream::refill(std::size_t wanted) {
  if (ended_) return;
  if (begin_ > 0) std::shift_left(buffer_.data(), buffer_.data() + end_, static_cast<std::ptrdiff_t>(begin_));
  end_ -= std::exchange(begin_, 0);
  buffer_.resize(std::max(buffer_.size(), wanted + read_bytes));
  while (end_ < wanted && !ended_) {
    const std::size_t count = produce(std::span{buffer_}.subspan(end_));
    end_ += count;
    ended_ = count == 0;
  }
}

// `memchr` finds only one byte value. Short windows keep a file without LF from being searched to the end of
// the buffer for every line.
std::size_t find_line_ending(std::string_view text) {
  constexpr std::size_t window_bytes = 512;
  for (std::size_t start = 0; start < text.size(); start += window_bytes) {
    const std::string_view window = text.substr(start, window_bytes);
    const std::size_t lf = window.find('\n');
    const std::size_t ending = std::min(lf, window.substr(0, lf).find('\r'));
    if (ending != std::string_view::npos) return start + ending;
  }
  return text.size();
}

std::unique_ptr<byte_stream> open_file(const std::string& file) {
  if (formats::is_url(file)) return std::make_unique<url_stream>(file);
  return std::make_unique<file_stream>(file);
}

}  // namespace troupe::detail
