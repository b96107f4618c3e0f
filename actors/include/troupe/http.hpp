#pragma once

#include <map>
#include <span>
#include <string>
#include <utility>

namespace troupe {

/// A served DAG with this as its only input gets every request for its route and the paths below, raw.
struct http_request {
  std::string method{};
  std::string path{};  ///< Decoded, and without the query.
  std::map<std::string, std::string> query{};
  std::map<std::string, std::string> headers{};  ///< Lower-case names. Commas join repeats.
  std::string body{};
};

/// A served DAG that returns this has it sent as it is, instead of as JSON.
struct http_response {
  int status = 200;
  std::string body{};
  /// `Content-Type` defaults to plain text. The server sets the headers that frame a message.
  std::map<std::string, std::string> headers{};

  /// Sends what lies in `items`, such as a `vector<uint8_t>` or a tensor.
  template <class Items>
  static http_response bytes(const Items& items, std::string content_type = "application/octet-stream") {
    const std::span<const std::byte> all = std::as_bytes(std::span{items});
    return {.body = {reinterpret_cast<const char*>(all.data()), all.size()},
            .headers = {{"Content-Type", std::move(content_type)}}};
  }
};

}  // namespace troupe
