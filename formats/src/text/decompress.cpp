

#include <fmt/core.h>
#include <lzma.h>

#include <algorithm>
#include <array>
#include <new>

#include "troupe/detail/formats/arrow_module.hpp"
#include "troupe/detail/formats/byte_stream.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

using namespace std::string_view_literals;

class arrow_stream final : public byte_stream {
public:
  arrow_stream(std::unique_ptr<byte_stream> packed, std::string_view codec)
      : byte_stream{packed->name()},
        packed_{std::move(packed)},
        codec_{codec},
        read_{formats::use_arrow().files.unpacked(
            [this](std::span<char> room) { return packed_->read(room); }, codec)} {}

private:
  std::size_t produce(std::span<char> room) override try {
    return read_(room);
  } catch (const input_error& cause) {
    fail(fmt::format("the {} data is damaged or truncated: {}", codec_, cause.what()));
  }

  std::unique_ptr<byte_stream> packed_;
  std::string_view codec_;
  formats::byte_source read_;
};

/// Arrow has no xz codec.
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
    while (state_.avail_out == room.size() && !finished_) {
      const std::string_view input = packed_->peek();
      state_.next_in = reinterpret_cast<const std::uint8_t*>(input.data());
      state_.avail_in = input.size();
      const lzma_ret status = lzma_code(&state_, input.empty() ? LZMA_FINISH : LZMA_RUN);
      packed_->consume(input.size() - state_.avail_in);
      switch (status) {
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

struct signature {
  bool is_in(byte_stream& bytes) const {
    const std::string_view head = bytes.peek(offset + magic.size());
    return head.size() > offset && head.substr(offset).starts_with(magic);
  }

  std::string_view format;
  std::size_t offset;
  std::string_view magic;
};

constexpr auto codecs = std::to_array<signature>({{"gzip", 0, "\x1f\x8b"},
                                                  {"xz", 0, "\3757zXZ"},
                                                  {"zstd", 0, "\x28\xb5\x2f\xfd"},
                                                  {"bz2", 4, "1AY&SY"},
                                                  {"lz4", 0, "\x04\x22\x4d\x18"}});
constexpr auto archives = std::to_array<signature>(
    {{"zip", 0, "PK\x03\x04"}, {"tar", 257, "ustar\0"sv}, {"tar", 257, "ustar  \0"sv}});

}  // namespace

std::unique_ptr<byte_stream> decompressed(std::unique_ptr<byte_stream> bytes) {
  const auto* const found =
      std::ranges::find_if(codecs, [&](const signature& each) { return each.is_in(*bytes); });
  // Brotli has no signature.
  const std::string_view codec = found != codecs.end()            ? found->format
                                 : bytes->name().ends_with(".br") ? "brotli"
                                                                  : "";
  if (codec == "xz") {
    bytes = std::make_unique<xz_stream>(std::move(bytes));
  } else if (!codec.empty()) {
    bytes = std::make_unique<arrow_stream>(std::move(bytes), codec);
  }
  for (const signature& each : archives) {
    if (each.is_in(*bytes)) bytes->fail(fmt::format("this is a {} archive; unpack it first", each.format));
  }
  return bytes;
}

}  // namespace troupe::detail
