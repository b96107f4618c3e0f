#include "base/machine/address.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <memory>
#include <system_error>

#include "base/machine/machine.hpp"
#include "troupe/detail/function_ref.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

descriptor open_socket(const address& at, std::string_view complaint, std::string_view advice,
                       function_ref<bool(const descriptor&, const addrinfo&)> set_up) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const int unresolved = getaddrinfo(at.host.c_str(), std::to_string(at.port).c_str(), &wanted, &found);
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> candidates{found, freeaddrinfo};

  std::string cause = unresolved ? gai_strerror(unresolved) : "";
  for (const addrinfo* each = found; each; each = each->ai_next) {
    descriptor made{socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    if (set_up(made, *each)) return made;
    cause = std::generic_category().message(errno == EINPROGRESS || errno == EALREADY ? ETIMEDOUT : errno);
  }
  throw error{fmt::format("{} {}: {}. {}", complaint, at.port ? to_string(at) : at.host, cause, advice)};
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

descriptor connect_to(const address& at, std::chrono::milliseconds limit) {
  const timeval wait_limit{limit.count() / 1000, limit.count() % 1000 * 1000};
  const char* const advice = "`troupe status` on the head's machine shows whether it runs, and where";
  return open_socket(at, "no cluster answers at", advice, [&](const descriptor& made, const addrinfo& place) {
    setsockopt(made.get(), SOL_SOCKET, SO_SNDTIMEO, &wait_limit, sizeof wait_limit);
    while (connect(made.get(), place.ai_addr, place.ai_addrlen) != 0) {
      if (errno != EINTR) return errno == EISCONN;
    }
    return true;
  });
}

descriptor listen_at(const address& at) {
  return open_socket(at, "cannot listen on", "Choose another with --listen",
                     [](const descriptor& made, const addrinfo& place) {
                       return bind(made.get(), place.ai_addr, place.ai_addrlen) == 0 &&
                              listen(made.get(), SOMAXCONN) == 0 &&
                              fcntl(made.get(), F_SETFL, O_NONBLOCK) == 0;
                     });
}

address own_address(const descriptor& socket) {
  sockaddr_storage storage{};
  auto* const own = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  checked(getsockname(socket.get(), own, &size), "read a socket's address");
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(own, size, host.data(), host.size(), port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), static_cast<std::uint16_t>(std::stoi(port.data()))};
}

}  // namespace troupe::detail
