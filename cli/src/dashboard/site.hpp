#pragma once

#include <memory>
#include <mutex>

#include "admin/head_client.hpp"
#include "commands.hpp"
#include "troupe/http.hpp"

namespace troupe::cli {

/// Authorises and routes the dashboard's requests. Safe on any thread.
class site {
public:
  site(target cluster, std::string token) : cluster_{std::move(cluster)}, token_{std::move(token)} {}

  http_response answer(const http_request& request);

private:
  http_response route(const http_request& request);
  bool has_token(const http_request& request) const;
  /// Connects if there is no connection, as after the head has restarted.
  std::shared_ptr<detail::head_client> head();

  const target cluster_;
  const std::string token_;
  std::mutex mutex_;
  std::shared_ptr<detail::head_client> head_;
};

/// 128 random bits, as hexadecimal digits.
std::string new_secret();

}  // namespace troupe::cli
