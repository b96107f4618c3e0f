#include "text/byte_stream.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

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

  [[noreturn]] void fail_with(int code) const {
    fail(code == EISDIR ? "this is a folder, not a file" : std::generic_category().message(code));
  }

  int descriptor_;
};

}  // namespace

void byte_stream::fail(std::string_view problem) const {
  throw input_error{fmt::format("{}: {}", name_, problem)};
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

std::unique_ptr<byte_stream> open_file(const std::filesystem::path& file) {
  return std::make_unique<file_stream>(file);
}

}  // namespace troupe::detail
