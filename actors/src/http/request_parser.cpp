#include "http/request_parser.hpp"

#include <algorithm>
#include <charconv>

namespace troupe::detail {
namespace {

/// A `%` that begins no escape stands for itself, as in browsers.
std::string decoded(std::string_view given, char plus) {
  std::string plain;
  plain.reserve(given.size());
  for (std::size_t at = 0; at < given.size(); ++at) {
    std::uint8_t byte = 0;
    const std::string_view digits = given.substr(at + 1, 2);
    if (given[at] == '%' && digits.size() == 2 &&
        std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end()) {
      plain += static_cast<char>(byte);
      at += 2;
    } else {
      plain += given[at] == '+' ? plus : given[at];
    }
  }
  return plain;
}

/// Returns what comes before the first `separator`, and removes both from `rest`.
std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view first = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(rest.size(), first.size() + 1));
  return first;
}

}  // namespace

request_parser::request_parser() {
  header_limit(head_bytes_max);
  // The real limit is applied later, once the route is known.
  body_limit(UINT64_MAX);
}

void request_parser::on_request_impl(boost::beast::http::verb, text method, text given, int version,
                                     error_code&) {
  head_bytes_ = given.size();
  request.method = method;
  is_http_1_0 = version < 11;
  std::string_view rest = given;
  std::string_view path = take_until(rest, '?');
  // Proxies send whole URLs.
  if (const std::size_t scheme_end = path.find("://");
      !path.starts_with('/') && scheme_end != std::string_view::npos) {
    const std::size_t start = path.find('/', scheme_end + 3);
    path = start == std::string_view::npos ? "/" : path.substr(start);
  }
  request.path = decoded(path, '+');
  target = path;
  if (!rest.empty()) (target += '?') += rest;
  while (!rest.empty()) {
    std::string_view pair = take_until(rest, '&');
    const std::string_view name = take_until(pair, '=');
    if (!name.empty()) request.query.insert_or_assign(decoded(name, ' '), decoded(pair, ' '));
  }
}

void request_parser::on_field_impl(boost::beast::http::field, text name, text content, error_code& problem) {
  head_bytes_ += name.size() + content.size() + std::string_view{":\r\n"}.size();
  if (head_bytes_ > head_bytes_max) return void(problem = boost::beast::http::error::header_limit);
  // A trailer must not pass for a header that a proxy has checked.
  if (is_header_done()) return;
  std::string lower{name};
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const auto [found, is_new] = request.headers.try_emplace(std::move(lower));
  if (!is_new && !repeated.contains(found->first)) repeated.insert(*found);
  if (!is_new) repeated.emplace(found->first, content);
  (found->second += is_new ? "" : ", ") += content;
}

/// Beast would take any other encoding for no body, and so read the body as the next request.
void request_parser::on_header_impl(error_code& problem) {
  const auto encoding = request.headers.find("transfer-encoding");
  has_unknown_length = encoding != request.headers.end() &&
                       (is_http_1_0 || !boost::beast::iequals(encoding->second, "chunked"));
  if (has_unknown_length) problem = boost::beast::http::error::bad_transfer_encoding;
}

}  // namespace troupe::detail
