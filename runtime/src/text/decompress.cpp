#define ZLIB_CONST

#include <fmt/core.h>
#include <lzma.h>
#include <zlib.h>

#include <new>

#include "text/byte_stream.hpp"

namespace troupe::detail {
namespace {

using namespace std::string_view_literals;

/// Runs a zlib or liblzma stream, whose fields have the same names, once over what `packed` has buffered.
template <class State, class Step>
auto feed(State& state, byte_stream& packed, const Step& step) {
  const std::string_view input = packed.peek();
  state.next_in = reinterpret_cast<const std::uint8_t*>(input.data());
  state.avail_in = input.size();
  const auto status = step();
  packed.consume(input.size() - state.avail_in);
  return status;
}

class gzip_stream final : public byte_stream {
public:
  explicit gzip_stream(std::unique_ptr<byte_stream> packed)
      : byte_stream{packed->name()}, packed_{std::move(packed)} {
    constexpr int gzip_header = 16;
    if (inflateInit2(&state_, MAX_WBITS + gzip_header) != Z_OK) throw std::bad_alloc{};
  }
  ~gzip_stream() override { inflateEnd(&state_); }

private:
  std::size_t produce(std::span<char> room) override {
    state_.next_out = reinterpret_cast<Bytef*>(room.data());
    state_.avail_out = room.size();
    while (state_.avail_out == room.size() && (in_member_ || start_member())) {
      switch (feed(state_, *packed_, [&] { return inflate(&state_, Z_NO_FLUSH); })) {
        case Z_OK: break;
        case Z_STREAM_END: in_member_ = false; break;
        case Z_BUF_ERROR: fail("the gzip data is truncated");
        case Z_MEM_ERROR: throw std::bad_alloc{};
        default: fail("the gzip data is damaged");
      }
    }
    return room.size() - state_.avail_out;
  }

  bool start_member() {
    while (packed_->peek().starts_with('\0')) packed_->consume(1);  // Padding, which gzip ignores too.
    in_member_ = !packed_->peek().empty();
    inflateReset(&state_);
    return in_member_;
  }

  std::unique_ptr<byte_stream> packed_;
  z_stream state_{};
  bool in_member_ = false;
};

class xz_stream final : public byte_stream {
public:
  explicit xz_stream(std::unique_ptr<byte_stream> packed)
      : byte_stream{packed->name()}, packed_{std::move(packed)} {
    constexpr std::uint64_t memory_max = 1 << 30;  // `xz -9` needs 65 MiB.
    if (lzma_stream_decoder(&state_, memory_max, LZMA_CONCATENATED) != LZMA_OK) throw std::bad_alloc{};
  }
  ~xz_stream() override { lzma_end(&state_); }

private:
  std::size_t produce(std::span<char> room) override {
    state_.next_out = reinterpret_cast<std::uint8_t*>(room.data());
    state_.avail_out = room.size();
    const auto step = [&] { return lzma_code(&state_, state_.avail_in == 0 ? LZMA_FINISH : LZMA_RUN); };
    while (state_.avail_out == room.size() && !finished_) {
      switch (feed(state_, *packed_, step)) {
        case LZMA_OK: break;
        case LZMA_STREAM_END: finished_ = true; break;
        case LZMA_BUF_ERROR: fail("the xz data is truncated");
        case LZMA_MEMLIMIT_ERROR: fail("the xz data needs more than 1 GiB of memory to unpack");
        case LZMA_MEM_ERROR: throw std::bad_alloc{};
        default: fail("the xz data is damaged");
      }
    }
    return room.size() - state_.avail_out;
  }

  std::unique_ptr<byte_stream> packed_;
  lzma_stream state_{};
  bool finished_ = false;
};

void refuse_other_archives(byte_stream& bytes) {
  struct signature {
    std::string_view format;
    std::size_t offset;
    std::string_view magic;
  };
  static constexpr signature archives[] = {{"zip", 0, "PK\x03\x04"},
                                           {"zstd", 0, "\x28\xb5\x2f\xfd"},
                                           {"bzip2", 4, "1AY&SY"},
                                           {"tar", 257, "ustar\0"sv},
                                           {"tar", 257, "ustar  \0"sv}};
  for (const auto& [format, offset, magic] : archives) {
    const std::string_view head = bytes.peek(offset + magic.size());
    if (head.size() > offset && head.substr(offset).starts_with(magic)) {
      bytes.fail(fmt::format("this is a {} archive; unpack it first (only gzip and xz are read)", format));
    }
  }
}

}  // namespace

std::unique_ptr<byte_stream> decompressed(std::unique_ptr<byte_stream> bytes) {
  constexpr std::string_view gzip_magic = "\x1f\x8b";
  constexpr std::string_view xz_magic = "\3757zXZ";
  const std::string_view head = bytes->peek(xz_magic.size());
  if (head.starts_with(gzip_magic)) {
    bytes = std::make_unique<gzip_stream>(std::move(bytes));
  } else if (head.starts_with(xz_magic)) {
    bytes = std::make_unique<xz_stream>(std::move(bytes));
  }
  refuse_other_archives(*bytes);
  return bytes;
}

}  // namespace troupe::detail
