#include "dashboard/site.hpp"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "actors/http/responses.hpp"
#include "admin/connect.hpp"
#include "dashboard/api.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

constexpr std::string_view page =
#include "dashboard/page.inc"
    ;

std::string field(const std::map<std::string, std::string>& fields, const char* name) {
  const auto found = fields.find(name);
  return found == fields.end() ? "" : found->second;
}

/// Any other host name may be a DNS rebinding attack. Any port is accepted, since a tunnel changes it.
bool is_for_loopback(const http_request& request) {
  std::string host = field(request.headers, "host");
  if (const std::size_t colon = host.find_last_not_of("0123456789");
      colon != std::string::npos && host[colon] == ':')
    host.erase(colon);
  return host == "127.0.0.1" || host == "[::1]" || boost::iequals(host, "localhost");
}

http_response front_page() {
  const std::string nonce = new_secret();
  return {200,
          boost::replace_all_copy(std::string{page}, "%NONCE%", nonce),
          {{"Content-Type", "text/html; charset=utf-8"},
           {"Content-Security-Policy",
            fmt::format("default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; img-src data:; "
                        "connect-src 'self'; frame-src 'self'; frame-ancestors 'none'; base-uri 'none'",
                        nonce)}}};
}

}  // namespace

std::string new_secret() {
  std::array<unsigned char, 16> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) throw error{"this machine has no source of randomness"};
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

http_response site::answer(const http_request& request) {
  http_response response = route(request);
  // A drawing is made of users' text, so it gets no access to the page or the API.
  response.headers.insert({{"Content-Security-Policy", "sandbox allow-scripts; frame-ancestors 'self'"},
                           {"Cache-Control", "no-store"},
                           {"Referrer-Policy", "no-referrer"},
                           {"X-Content-Type-Options", "nosniff"}});
  return response;
}

http_response site::route(const http_request& request) {
  if (!is_for_loopback(request)) return refusal(403, "ask for this page as 127.0.0.1 or localhost");
  if (!has_token(request)) {
    http_response refused = refusal(401, "use the address that `troupe dashboard` prints, with its token");
    refused.headers["WWW-Authenticate"] = "Bearer";
    return refused;
  }
  if (request.method != "GET" && request.method != "HEAD") {
    http_response refused = refusal(405, "the dashboard is read-only");
    refused.headers["Allow"] = "GET, HEAD";
    return refused;
  }
  if (request.path == "/") return front_page();
  std::shared_ptr<head_client> used;
  try {
    used = head();
    return answer_api(*used, request);
  } catch (const malformed_request& cause) {
    return refusal(400, cause.what());
  } catch (const input_error& cause) {
    return refusal(404, cause.what());
  } catch (const worker_died_error& cause) {
    const std::lock_guard lock{mutex_};
    if (head_ == used) head_.reset();
    return refusal(503, cause.what());
  } catch (const std::exception& cause) {
    return refusal(used ? 500 : 503, cause.what());
  }
}

bool site::has_token(const http_request& request) const {
  const auto is_token = [&](std::string_view given) {
    return given.size() == token_.size() && CRYPTO_memcmp(given.data(), token_.data(), given.size()) == 0;
  };
  constexpr std::string_view scheme = "Bearer ";
  const std::string authorization = field(request.headers, "authorization");
  return is_token(field(request.query, "token")) ||
         (boost::istarts_with(authorization, scheme) &&
          is_token(std::string_view{authorization}.substr(scheme.size())));
}

std::shared_ptr<head_client> site::head() {
  const std::lock_guard lock{mutex_};
  if (!head_) {
    const target found = resolve(cluster_);
    head_ = std::make_shared<head_client>(address::parse_whole(found.address), found.credentials);
    head_->skip_silent_nodes(2s);
  }
  return head_;
}

}  // namespace troupe::cli
