#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace troupe::detail {

/// Buffered bytes with look-ahead. A decoder is a stream that reads another.
class byte_stream {
public:
  explicit byte_stream(std::string name) : name_{std::move(name)} {}
  byte_stream(byte_stream&&) = delete;
  virtual ~byte_stream() = default;

  /// The unread bytes: at least `wanted`, unless the stream ends first. Valid until the next `peek`.
  std::string_view peek(std::size_t wanted = 1) {
    if (end_ - begin_ < wanted) refill(wanted);
    return {buffer_.data() + begin_, end_ - begin_};
  }
  void consume(std::size_t count) { begin_ += count; }
  /// Consumes as many bytes as fit, or as are left, and returns how many.
  std::size_t read(std::span<char> room);
  /// Passes over bytes that need not be buffered, or over all that is left.
  void skip(std::uint64_t count);

  /// The name of the underlying file.
  const std::string& name() const { return name_; }
  [[noreturn]] void fail(std::string_view problem) const;

private:
  /// Fills the front of `room`, which is never small, and returns the number of bytes. 0 means the end.
  virtual std::size_t produce(std::span<char> room) = 0;
  /// Skips bytes without producing them. Returns false if the stream cannot seek.
  virtual bool seek_ahead(std::uint64_t) { return false; }
  void refill(std::size_t wanted);

  std::string name_;
  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool ended_ = false;
};

std::unique_ptr<byte_stream> open_file(const std::string& file);

/// Unpacks gzip, xz, zstd, bzip2, LZ4 and Brotli, refuses archives by name, and passes anything else through.
std::unique_ptr<byte_stream> decompressed(std::unique_ptr<byte_stream> bytes);

/// Drops a byte-order mark and turns UTF-16 into UTF-8.
std::unique_ptr<byte_stream> as_utf8(std::unique_ptr<byte_stream> bytes);

/// The position of the first CR or LF, or the size.
std::size_t find_line_ending(std::string_view text);

}  // namespace troupe::detail
