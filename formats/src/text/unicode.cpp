#include <iconv.h>

#include <cstdint>

#include "troupe/detail/formats/byte_stream.hpp"

namespace troupe::detail {
namespace {

using namespace std::string_view_literals;

class transcoded_stream final : public byte_stream {
public:
  transcoded_stream(std::unique_ptr<byte_stream> encoded, const std::string& encoding)
      : byte_stream{encoded->name()},
        encoded_{std::move(encoded)},
        encoding_{encoding},
        converter_{iconv_open("UTF-8", encoding.c_str())} {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) fail("this system cannot read " + encoding);
  }
  ~transcoded_stream() override { iconv_close(converter_); }

private:
  std::size_t produce(std::span<char> room) override {
    constexpr std::size_t character_bytes_max = 4;
    const std::string_view input = encoded_->peek(character_bytes_max);
    char* from = const_cast<char*>(input.data());
    char* to = room.data();
    std::size_t unread = input.size();
    std::size_t unwritten = room.size();
    iconv(converter_, &from, &unread, &to, &unwritten);
    // iconv stops before a character that is cut or invalid. If that is the first, no more input can help.
    if (!input.empty() && unread == input.size()) fail("the text is not valid " + encoding_);
    encoded_->consume(input.size() - unread);
    return room.size() - unwritten;
  }

  std::unique_ptr<byte_stream> encoded_;
  std::string encoding_;
  iconv_t converter_;
};

const char* wide_encoding_of(std::string_view head) {
  if (head.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (head.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  if (head.starts_with("\xff\xfe")) return "UTF-16LE";
  if (head.starts_with("\xfe\xff")) return "UTF-16BE";

  return nullptr;
}

}  // namespace

std::unique_ptr<byte_stream> as_utf8(std::unique_ptr<byte_stream> bytes) {
  if (const char* encoding = wide_encoding_of(bytes->peek(4))) {
    bytes = std::make_unique<transcoded_stream>(std::move(bytes), encoding);
  }
  constexpr std::string_view mark = "\xef\xbb\xbf";
  if (bytes->peek(mark.size()).starts_with(mark)) bytes->consume(mark.size());
  return bytes;
}

}  // namespace troupe::detail
