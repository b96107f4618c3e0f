#include "http/binary_values.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cmath>
#include <cstring>

#include "http/signatures.hpp"
#include "troupe/detail/formats/npy_header.hpp"

namespace troupe::detail {
namespace {

class text_stream final : public byte_stream {
public:
  explicit text_stream(std::string_view text) : byte_stream{"is a wrong npy file"}, rest_{text} {}

private:
  std::size_t produce(std::span<char> room) override {
    const std::size_t count = rest_.copy(room.data(), room.size());
    rest_.remove_prefix(count);
    return count;
  }

  std::string_view rest_;
};

/// Reals may be rounded, as in JSON. Integers must stay exact.
template <class To, class From>
To converted_number(From given) {
  const auto wide = static_cast<long double>(given);
  const bool is_in_range =
      wide >= std::numeric_limits<To>::lowest() && wide <= std::numeric_limits<To>::max();
  if (std::floating_point<To> ? !is_in_range && std::isfinite(wide)
                              : !is_in_range || wide != std::floor(wide))
    throw input_error{fmt::format("holds {}, which is no {}", +given, name_of(dtype_of<To>))};
  return static_cast<To>(given);
}

any_tensor with_type(const any_tensor& given, dtype type) {
  if (given.type() == type) return given;
  if (given.type() == dtype::float16) throw input_error{fmt::format("holds float16, not {}", name_of(type))};
  any_tensor made;
  with_zero_of(given.type(), [&]<class From>(From) {
    with_zero_of(type, [&]<class To>(To) {
      auto numbers = tensor<To>::uninitialized(given.shape());
      std::ranges::transform(given.as<From>(), numbers.mutable_values().begin(), converted_number<To, From>);
      made = std::move(numbers);
    });
  });
  return made;
}

void write_npy(const shape& wanted, std::string_view bytes, writer out) {
  text_stream stream{bytes};
  const npy_header header = read_npy_header(stream, true);
  std::vector<std::int64_t> sizes = header.no_rows.shape();
  sizes.front() = header.rows;
  const dtype type = header.no_rows.type();
  std::size_t size = size_of(type);
  for (const std::int64_t each : sizes) size *= static_cast<std::size_t>(each);
  bytes.remove_prefix(header.size);
  if (bytes.size() != size)
    stream.fail(fmt::format("it has {} bytes of numbers, not {}", bytes.size(), size));
  if (header.is_by_columns && sizes.size() > 2)
    stream.fail("it is stored by columns; send numpy.ascontiguousarray of it");
  if (wanted.kind == shape_kind::numbers && sizes.size() > 1)
    throw input_error{fmt::format("must have 1 dimension, not {}", sizes.size())};

  any_tensor numbers{type, sizes, buffer::copy_of(bytes_of(bytes))};
  make_native(numbers.mutable_bytes(), type, header.is_swapped);
  numbers = with_type(numbers, wanted.type);
  header.is_by_columns ? out.copying().tensor(wanted.type, sizes, numbers.bytes(), true)
                       : out.tensor(numbers);
}

}  // namespace

std::string media_type_in(std::string_view content_type) {
  return boost::to_lower_copy(boost::trim_copy(std::string{content_type.substr(0, content_type.find(';'))}));
}

bool is_binary(std::string_view media_type) {
  return !media_type.empty() && !media_type.starts_with("text/") && !media_type.ends_with("json") &&
         !media_type.starts_with("multipart/") && media_type != "application/x-www-form-urlencoded";
}

bool starts_as_npy(std::string_view bytes) {
  return bytes.starts_with(npy_magic);
}

const shape* numbers_in(std::span<const shape> shapes, shape_index type) {
  const shape& given = shapes[shapes[type].kind == shape_kind::optional ? shapes[type].parts.front() : type];
  return given.kind == shape_kind::numbers || given.kind == shape_kind::tensor ? &given : nullptr;
}

bool takes_raw(const shape& numbers) {
  return numbers.kind == shape_kind::tensor || size_of(numbers.type) == 1;
}

void write_binary(const shape& numbers, std::string_view bytes, bool is_npy, writer out) {
  const bool is_bytes = numbers.kind == shape_kind::numbers && takes_raw(numbers);
  if (is_npy || (!is_bytes && starts_as_npy(bytes))) return write_npy(numbers, bytes, out);
  if (!takes_raw(numbers)) throw input_error{"must be JSON or an npy file"};
  const std::size_t size = size_of(numbers.type);
  if (bytes.size() % size != 0) {
    throw input_error{
        fmt::format("has {} bytes, which is no whole number of {}", bytes.size(), name_of(numbers.type))};
  }
  any_tensor elements{numbers.type, {bytes.size() / size}, buffer::copy_of(bytes_of(bytes))};
  make_native(elements.mutable_bytes(), numbers.type, false);
  out.tensor(elements);
}

std::optional<std::string> from_base64(std::string_view text) {
  constexpr std::string_view url_marker = ";base64,";
  if (const std::size_t at = text.find(url_marker); text.starts_with("data:") && at != std::string_view::npos)
    text.remove_prefix(at + url_marker.size());
  std::string digits{text.substr(0, text.find_last_not_of("= \r\n") + 1)};
  std::erase_if(digits, [](char c) { return c == ' ' || c == '\r' || c == '\n'; });
  std::ranges::replace(digits, '-', '+');
  std::ranges::replace(digits, '_', '/');
  if (digits.size() % 4 == 1 || digits.find_first_of("=\t") != std::string::npos) return std::nullopt;
  const std::size_t size = digits.size() * 3 / 4;
  digits.resize(round_up(digits.size(), 4), 'A');
  std::string bytes(digits.size() / 4 * 3, '\0');
  if (EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(digits.data()),
                      static_cast<int>(digits.size())) != std::ssize(bytes))
    return std::nullopt;
  bytes.resize(size);
  return bytes;
}

std::optional<http_response> binary_response(const route_signature& route, const value& result,
                                             std::string_view accept) {
  const std::size_t raw = accept.find(raw_media_type);
  const std::size_t npy = accept.find(npy_media_type);
  const shape_kind kind = route.shapes[route.result].kind;
  if (std::min(raw, npy) >= accept.find("application/json") ||
      (kind != shape_kind::numbers && kind != shape_kind::tensor))
    return std::nullopt;
  const auto numbers = decode<any_tensor>(result);
  http_response response = http_response::bytes(numbers.bytes(), npy < raw ? npy_media_type : raw_media_type);
  if (npy < raw) {
    const any_tensor with_rows = numbers.shape().empty() ? numbers.reshape({1}) : numbers;
    response.body.insert(0, npy_header_for(with_rows, with_rows.shape().front()));
  }
  return response;
}

}  // namespace troupe::detail
