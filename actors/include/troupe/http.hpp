#pragma once

#include <map>
#include <string>

namespace troupe {

/// As the only input of a served DAG, it gets every request for the route and for the paths below it, as it
/// came.
struct http_request {
  std::string method{};
  std::string path{};  ///< Decoded, and without the query.
  std::map<std::string, std::string> query{};
  std::map<std::string, std::string>
      headers{};  ///< Names are in lower case, and repeats are joined by commas.
  std::string body{};
};

/// As the result of a served DAG, it is sent as it is, instead of as JSON.
struct http_response {
  int status = 200;
  std::string body{};
  /// `Content-Type` defaults to plain text. The headers that frame a message are the server's to set.
  std::map<std::string, std::string> headers{};
};

}  // namespace troupe
