#include "floors.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <future>
#include <memory>
#include <span>
#include <thread>

namespace troupe::bench {
namespace {

/// As in troupe's streams. OpenSSL's default, one record, would make the floor easier to reach.
constexpr int bytes_per_system_call = 128 << 10;

template <class T>
using owned = std::unique_ptr<T, void (*)(T*)>;

std::array<int, 2> tcp_pair() {
  sockaddr_in loopback{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  auto* const at = reinterpret_cast<sockaddr*>(&loopback);
  socklen_t size = sizeof loopback;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const int client = socket(AF_INET, SOCK_STREAM, 0);
  require(bind(listener, at, size) == 0 && listen(listener, 1) == 0 &&
              getsockname(listener, at, &size) == 0 && connect(client, at, size) == 0,
          "loopback takes a connection");
  const int server = accept(listener, nullptr, nullptr);
  close(listener);
  return {client, server};
}

owned<SSL_CTX> self_signed() {
  owned<SSL_CTX> context{SSL_CTX_new(TLS_method()), SSL_CTX_free};
  const owned<EVP_PKEY> key{EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free};
  const owned<X509> certificate{X509_new(), X509_free};
  X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
  X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
  require(X509_set_pubkey(certificate.get(), key.get()) == 1 &&
              X509_sign(certificate.get(), key.get(), nullptr) > 0 &&
              SSL_CTX_use_cert_and_key(context.get(), certificate.get(), key.get(), nullptr, 1) == 1,
          "OpenSSL makes a certificate");
  return context;
}

owned<SSL> session_on(SSL_CTX& context, int socket, void (*take_role)(SSL*)) {
  owned<SSL> session{SSL_new(&context), SSL_free};
  BIO* const batching = BIO_push(BIO_new(BIO_f_buffer()), BIO_new_socket(socket, BIO_NOCLOSE));
  BIO_set_write_buffer_size(batching, bytes_per_system_call);
  SSL_set_bio(session.get(), BIO_new_socket(socket, BIO_CLOSE), batching);
  SSL_set_default_read_buffer_len(session.get(), bytes_per_system_call);
  SSL_set_read_ahead(session.get(), 1);
  take_role(session.get());
  return session;
}

/// `move` is `SSL_read_ex` or `SSL_write_ex`.
void move_all(SSL& session, std::span<char> bytes, const auto& move) {
  for (std::size_t moved = 0; !bytes.empty(); bytes = bytes.subspan(moved))
    require(move(&session, bytes.data(), bytes.size(), &moved) == 1, "the stream holds");
  require(BIO_flush(SSL_get_wbio(&session)) == 1, "the stream holds");
}

}  // namespace

void socket_round_trip(const meter& m) {
  std::array<int, 2> ends{};
  require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0, "there is a socket pair");
  char byte = 0;
  const pid_t echo = fork();
  require(echo >= 0, "a process starts");
  close(ends[echo == 0 ? 0 : 1]);
  if (echo == 0) {
    while (read(ends[1], &byte, 1) == 1 && write(ends[1], &byte, 1) == 1) {
    }
    _exit(0);
  }
  m.loop([&] { require(write(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 1, "the byte returns"); },
         "trips/s");
  close(ends[0]);
  waitpid(echo, nullptr, 0);
}

void plain_copy(const meter& m) {
  const std::vector<char> from(m.size(256 << 20), 1);
  std::vector<char> to(from.size());
  const std::size_t cores = std::thread::hardware_concurrency();
  const auto copy_on_every_core = [&] {
    std::vector<std::jthread> threads;
    for (std::size_t core = 0; core < cores; ++core) {
      const std::size_t first = to.size() * core / cores;
      threads.emplace_back(std::memcpy, &to[first], &from[first], to.size() * (core + 1) / cores - first);
    }
  };
  m.rate(copy_on_every_core, static_cast<double>(to.size()) / 1e9, "GB/s", 15);
  require(to == from, "the copy is whole");
}

void tls_round_trip(const meter& m) {
  const auto [client, server] = tcp_pair();
  const int on = 1;
  for (const int each : {client, server}) setsockopt(each, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const owned<SSL_CTX> context = self_signed();
  const owned<SSL> asker = session_on(*context, client, SSL_set_connect_state);
  const owned<SSL> echo = session_on(*context, server, SSL_set_accept_state);
  using message = std::array<char, 100>;
  // A first byte of 1 ends the echo.
  const std::jthread echoing{[&] {
    for (message heard{}; heard.front() == 0;) {
      move_all(*echo, heard, SSL_read_ex);
      move_all(*echo, heard, SSL_write_ex);
    }
  }};
  message said{};
  const auto trip = [&] {
    move_all(*asker, said, SSL_write_ex);
    move_all(*asker, said, SSL_read_ex);
  };
  m.loop(trip, "trips/s");
  said.front() = 1;
  trip();
}

void tls_stream(const meter& m) {
  const auto [client, server] = tcp_pair();
  const owned<SSL_CTX> context = self_signed();
  const owned<SSL> writer = session_on(*context, client, SSL_set_connect_state);
  const owned<SSL> reader = session_on(*context, server, SSL_set_accept_state);
  std::vector<char> from(m.size(1 << 30), 1);
  std::vector<char> to(from.size());
  const auto transfer = [&] {
    auto written = std::async(std::launch::async, [&] { move_all(*writer, from, SSL_write_ex); });
    move_all(*reader, to, SSL_read_ex);
    written.get();
  };
  m.rate(transfer, static_cast<double>(to.size()) / 1e9, "GB/s", 3);
  require(to == from, "the copy is whole");
}

}  // namespace troupe::bench
