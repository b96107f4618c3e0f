#pragma once

#include <boost/beast/http/basic_parser.hpp>

#include "troupe/http.hpp"

namespace troupe::detail {

inline constexpr std::uint32_t head_bytes_max = 32 << 10;

/// Beast's parser, filling a request directly. It stops after the head, so a body is read only if wanted.
class request_parser final : public boost::beast::http::basic_parser<true> {
public:
  using error_code = boost::beast::error_code;
  using text = boost::beast::string_view;

  request_parser();

  http_request request;
  std::string target;  ///< The path and the query, as they were sent.
  /// Each of the headers that `request` has joined.
  std::multimap<std::string, std::string> repeated;
  bool is_http_1_0 = false;
  bool has_unknown_length = false;

private:
  void on_request_impl(boost::beast::http::verb, text method, text given, int version,
                       error_code& problem) override;
  void on_field_impl(boost::beast::http::field, text name, text content, error_code& problem) override;
  void on_header_impl(error_code& problem) override;
  std::size_t on_body_impl(text part, error_code&) override { return request.body += part, part.size(); }
  std::size_t on_chunk_body_impl(std::uint64_t, text part, error_code& problem) override {
    return on_body_impl(part, problem);
  }

  void on_response_impl(int, text, int, error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, text, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  /// Counted here, since Beast's limit covers only the bytes that it has not consumed yet.
  std::size_t head_bytes_ = 0;
};

}  // namespace troupe::detail
