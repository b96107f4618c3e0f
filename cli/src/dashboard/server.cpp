// `troupe dashboard`: a thread for each connection, and one request on it. There are only ever a few.

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <csignal>
#include <semaphore>
#include <thread>

#include "base/versioned_json.hpp"
#include "connect.hpp"
#include "dashboard/keeper.hpp"
#include "dashboard/site.hpp"
#include "http/request_parser.hpp"
#include "http/responses.hpp"
#include "node/home.hpp"
#include "node/machine.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

constexpr int connections_max = 64;
constexpr auto request_time = 5s;
constexpr auto response_time = 60s;

/// They last, so that bookmarks and Prometheus's configuration do.
struct settings {
  static settings read(const std::filesystem::path& file) {
    const auto from = [](const nlohmann::json& saved) {
      return settings{saved.at("port"), saved.at("token")};
    };
    return read_json(file, from, "remove it, to get a new token").value_or(settings{});
  }

  void save(const std::filesystem::path& file) const { write_json(file, {{"port", port}, {"token", token}}); }

  int port = 0;
  std::string token = new_secret();
};

/// Sets `port` if it was 0. Returns none if it is taken.
descriptor listen_on_loopback(int& port) {
  descriptor listener{checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "open a socket")};
  const int yes = 1;
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  sockaddr_in at{AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
  auto* const any = reinterpret_cast<sockaddr*>(&at);
  socklen_t size = sizeof at;
  if (bind(listener.get(), any, size) != 0 || listen(listener.get(), SOMAXCONN) != 0) return {};
  getsockname(listener.get(), any, &size);
  port = ntohs(at.sin_port);
  return listener;
}

bool is_ready(const descriptor& client, short event, deadline until) {
  pollfd wanted{client.get(), event, 0};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(until - steady::now());
  return left > 0ms && poll(&wanted, 1, static_cast<int>(left.count())) > 0;
}

/// Says whether its head came, whole and in time.
bool read_request(const descriptor& client, request_parser& parser) {
  const deadline until = steady::now() + request_time;
  std::string unread;
  for (std::array<char, 4096> piece{}; !parser.is_header_done();) {
    const ssize_t count =
        is_ready(client, POLLIN, until) ? recv(client.get(), piece.data(), piece.size(), 0) : 0;
    if (count <= 0) return false;
    unread.append(piece.data(), count);
    request_parser::error_code problem;
    unread.erase(0, parser.put(boost::asio::const_buffer{unread.data(), unread.size()}, problem));
    if (problem && problem != boost::beast::http::error::need_more) return false;
  }
  return true;
}

void serve(site& served, const descriptor& client) {
  request_parser parser;
  if (!read_request(client, parser)) return;
  const http_response response = served.answer(parser.request);
  const std::string head = head_of(response, framing::length, false);
  const deadline until = steady::now() + response_time;
  for (std::string_view rest :
       {std::string_view{head}, parser.request.method == "HEAD" ? "" : std::string_view{response.body}}) {
    while (!rest.empty()) {
      const ssize_t count =
          is_ready(client, POLLOUT, until) ? send(client.get(), rest.data(), rest.size(), MSG_NOSIGNAL) : 0;
      if (count <= 0) return;
      rest.remove_prefix(count);
    }
  }
}

[[noreturn]] void serve_here(const target& cluster, int wanted_port) {
  std::signal(SIGPIPE, SIG_IGN);
  const home state;
  state.create();
  settings kept = settings::read(state.dashboard());
  int port = wanted_port != 0 ? wanted_port : kept.port;
  descriptor listener = listen_on_loopback(port);
  if (!listener && wanted_port == 0) listener = listen_on_loopback(port = 0);
  if (!listener)
    throw error{fmt::format("cannot listen on port {}: {}. Choose another with --port", port,
                            std::generic_category().message(errno))};
  if (wanted_port != 0 || kept.port == 0) settings{port, kept.token}.save(state.dashboard());
  fmt::print("http://127.0.0.1:{}/?token={}\n", port, kept.token);
  std::fflush(stdout);

  site served{cluster, kept.token};
  std::counting_semaphore<> room{connections_max};
  for (;;) {
    room.acquire();
    descriptor client{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)};
    std::thread{[&, client = std::move(client)] {
      client ? serve(served, client) : std::this_thread::sleep_for(100ms);
      room.release();
    }}.detach();
  }
}

/// None if the head is on another machine, whose loopback is of no use here.
std::optional<std::string> address_at_head(const target& cluster, int port) {
  head_client head = connect(cluster);
  if (head.ask<std::vector<member_status>>(port::membership, status_wanted{}).at(0).node.machine !=
      machine_identity())
    return std::nullopt;
  return head.ask<std::string>(port::dashboard, dashboard_wanted{{}, port});
}

}  // namespace

int dashboard(const target& cluster, const dashboard_options& options) {
  if (!options.foreground) {
    if (const auto address = address_at_head(cluster, options.port)) return fmt::print("{}\n", *address), 0;
    fmt::print(stderr,
               "troupe: the head is on another machine, so this command serves the page until Ctrl-C\n");
  }
  serve_here(cluster, options.port);
}

}  // namespace troupe::cli
