#include "node/address.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <memory>
#include <system_error>

#include "base/system.hpp"
#include "node/machine.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

std::string own_host(const descriptor& connection) {
  sockaddr_storage storage{};
  auto* const own = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  checked(getsockname(connection.get(), own, &size), "read a socket's address");
  std::array<char, NI_MAXHOST> host{};
  getnameinfo(own, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  return host.data();
}

}  // namespace

address address::parse(std::string_view text) {
  const auto invalid = [&] {
    return input_error{fmt::format("'{}' is not an address: write HOST:PORT, such as 127.0.0.1:7400", text)};
  };
  const bool is_bracketed = text.starts_with('[') && text.find(']') != std::string_view::npos;
  const std::size_t host_end = is_bracketed ? text.find(']') + 1 : std::min(text.find(':'), text.size());
  address parsed{std::string{is_bracketed ? text.substr(1, host_end - 2) : text.substr(0, host_end)}};
  if (parsed.host.empty()) throw invalid();
  if (host_end == text.size()) return parsed;

  const char* const end = text.data() + text.size();
  const auto [stop, problem] = std::from_chars(text.data() + host_end + 1, end, parsed.port);
  if (text[host_end] != ':' || problem != std::errc{} || stop != end) throw invalid();
  return parsed;
}

address address::parse_whole(std::string_view text) {
  address parsed = parse(text);
  if (parsed.port == 0)
    throw input_error{
        fmt::format("the address '{}' lacks a port: write HOST:PORT, as `troupe status` shows it", text)};
  return parsed;
}

address address::as_seen_from_outside() const {
  if (host != "0.0.0.0" && host != "::") return *this;
  return {host_name(), port};
}

std::string to_string(const address& at) {
  const bool is_ipv6 = at.host.find(':') != std::string::npos;
  return is_ipv6 ? fmt::format("[{}]:{}", at.host, at.port) : fmt::format("{}:{}", at.host, at.port);
}

std::string require_reachable(const address& at, std::chrono::milliseconds limit) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const int unresolved = getaddrinfo(at.host.c_str(), std::to_string(at.port).c_str(), &wanted, &found);
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> candidates{found, freeaddrinfo};

  std::string cause = unresolved ? gai_strerror(unresolved) : "";
  for (const addrinfo* each = found; each; each = each->ai_next) {
    const descriptor probe{socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    const timeval patience{limit.count() / 1000, limit.count() % 1000 * 1000};
    setsockopt(probe.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (connect(probe.get(), each->ai_addr, each->ai_addrlen) == 0) return own_host(probe);
    cause = std::generic_category().message(errno == EINPROGRESS ? ETIMEDOUT : errno);
  }
  throw error{fmt::format("no cluster answers at {}: {}", to_string(at), cause)};
}

}  // namespace troupe::detail
