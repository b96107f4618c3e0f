#include <sys/epoll.h>
#include <sys/socket.h>

#include <catch2/catch.hpp>

#include "base/machine/address.hpp"
#include "connector.hpp"
#include "protocol/transport/local_socket.hpp"
#include "psk_connection.hpp"

namespace troupe::detail {

namespace {

descriptor_pair tcp_pair() {
  const descriptor listener = listen_at({});
  descriptor client = connect_to(own_address(listener), 60s);
  return {std::move(client), descriptor{accept(listener.get(), nullptr, nullptr)}};
}

/// What a server with `server_key` reads of a client's greeting. None if either end finds the connection
/// broken.
std::optional<std::string> heard_with(const direct_key& client_key, const direct_key& server_key) {
  const descriptor poller{epoll_create1(0)};
  const descriptor log = shared_memory("test", sizeof(send_log));
  auto [client_socket, server_socket] = tcp_pair();
  psk_connection client{{.key = client_key, .is_client = true}, std::move(client_socket), log, poller};
  psk_connection server{{.key = server_key}, std::move(server_socket), log, poller};
  frame_bytes heard;
  for (bool has_spoken = false; heard.empty();) {
    epoll_event ready{};
    REQUIRE(epoll_wait(poller.get(), &ready, 1, 60'000) == 1);
    if (!client.read(heard) || !server.read(heard)) return std::nullopt;
    if (client.is_open() && !std::exchange(has_spoken, true))
      REQUIRE(client.write(std::string_view{"hello"}));
  }
  return std::string{heard.begin(), heard.end()};
}

struct counting_outbox final : outbox {
  endpoint self() const override { return {node_id{1}, endpoint::first_program}; }
  void post(const frame& out) override { ++sent[out.kind]; }
  void post_after(std::chrono::milliseconds, const frame&) override {}
  std::map<message_kind, std::size_t> sent;
};

struct silent_connection final : direct_connection {
  send_log& log() override { throw std::logic_error{"nothing is sent"}; }
  bool is_open() const override { return false; }
  bool write(std::span<const char>) override { return true; }
  bool read(frame_bytes&) override { return true; }
};

}  // namespace

TEST_CASE("a direct connection opens only with its own key", "[unit]") {
  CHECK(heard_with({1}, {1}) == "hello");
  CHECK(heard_with({1}, {2}) == std::nullopt);
}

TEST_CASE("a ticket is good once", "[unit]") {
  ticket_table tickets;
  const direct_ticket ticket{0, 7};
  int uses = 0;
  REQUIRE(tickets.add(ticket, [&](const descriptor&) { ++uses; }));
  for (const auto& [shown, uses_after] : {std::pair{direct_ticket{0, 8}, 0}, {ticket, 1}, {ticket, 1}}) {
    const auto [client, server] = tcp_pair();
    write_all(client, std::as_bytes(std::span{shown}), "show a ticket");
    tickets.redeem(server);
    CHECK(uses == uses_after);
  }
}

TEST_CASE("a process declines connections past its limit, and asks for no more", "[unit]") {
  counting_outbox out;
  direct_paths paths{out, {.frames_min = 1}};
  for (std::uint32_t peer = 0; peer < 200; ++peer) {
    const endpoint far{node_id{2}, endpoint::first_worker + peer};
    CHECK_FALSE(paths.try_send({.to = far}, false));
    paths.add({.id = peer, .peer = far}, std::make_unique<silent_connection>());
  }
  CHECK(out.sent[kind_of<direct_wanted>] == direct_paths::connections_max);
  CHECK(out.sent[kind_of<direct_ended>] == 200 - direct_paths::connections_max);
}

}  // namespace troupe::detail
