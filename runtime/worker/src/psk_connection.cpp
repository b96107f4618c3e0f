#include "psk_connection.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>

#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

/// A connection that the network drops in silence ends after this long, and its frames go through the nodes.
constexpr int unacknowledged_ms_max = 3000;

unsigned copy_key(SSL* session, unsigned char* into, unsigned room) {
  const auto& key = *static_cast<const direct_key*>(SSL_get_app_data(session));
  if (room < key.size()) return 0;
  std::ranges::copy(key, into);
  return key.size();
}

SSL_CTX* make_settings() {
  // A program's static objects may make calls while OpenSSL's exit handler runs.
  OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr);
  SSL_CTX* const made = SSL_CTX_new(TLS_method());
  if (!made || SSL_CTX_set_min_proto_version(made, TLS1_3_VERSION) != 1 ||
      SSL_CTX_set_ciphersuites(made, "TLS_AES_128_GCM_SHA256") != 1 || SSL_CTX_set_num_tickets(made, 0) != 1)
    return nullptr;
  SSL_CTX_set_session_cache_mode(made, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_read_ahead(made, 1);
  SSL_CTX_set_psk_client_callback(
      made, [](SSL* session, const char*, char* identity, unsigned size, unsigned char* key, unsigned room) {
        std::snprintf(identity, size, "troupe");
        return copy_key(session, key, room);
      });
  SSL_CTX_set_psk_server_callback(made, [](SSL* session, const char*, unsigned char* key, unsigned room) {
    return copy_key(session, key, room);
  });
  return made;
}

}  // namespace

psk_connection::psk_connection(const direct_granted& terms, descriptor socket, const descriptor& log_memory,
                               const descriptor& poller)
    : socket_{std::move(socket)},
      log_memory_{log_memory, mapping::access::write},
      poller_{poller},
      peer_{terms.peer},
      key_{terms.key} {
  static SSL_CTX* const settings = make_settings();
  session_ = {SSL_new(settings), SSL_free};
  SSL* const session = session_.get();
  if (!session) throw error{"cannot start a TLS session"};
  // Records are written to memory, since OpenSSL's own writes to a closed socket would raise SIGPIPE.
  SSL_set_bio(session, BIO_new_socket(socket_.get(), BIO_NOCLOSE), BIO_new(BIO_s_mem()));
  if (!SSL_get_rbio(session) || !SSL_get_wbio(session)) throw error{"cannot start a TLS session"};
  SSL_set_app_data(session, &key_);
  // No authority is trusted, so a server that shows a certificate in place of the key is refused.
  if (terms.is_client) SSL_set_verify(session, SSL_VERIFY_PEER, nullptr);
  terms.is_client ? SSL_set_connect_state(session) : SSL_set_accept_state(session);

  const auto set_option = [&](int name, int value) {
    checked(setsockopt(socket_.get(), IPPROTO_TCP, name, &value, sizeof value), "set a socket's option");
  };
  set_option(TCP_NODELAY, 1);
  set_option(TCP_USER_TIMEOUT, unacknowledged_ms_max);
  checked(fcntl(socket_.get(), F_SETFL, O_NONBLOCK), "set a socket's option");
  // A new socket has room, so it is reported at once, which begins the handshake.
  checked(register_as(EPOLL_CTL_ADD, true), "watch a socket");
}

// A forked child may have the socket open too, and then closing it would neither end nor unregister it.
psk_connection::~psk_connection() {
  register_as(EPOLL_CTL_DEL, false);
  shutdown(socket_.get(), SHUT_RDWR);
}

int psk_connection::register_as(int operation, bool awaits_room) {
  awaits_room_ = awaits_room;
  epoll_event wanted{awaits_room ? EPOLLIN | EPOLLOUT : std::uint32_t{EPOLLIN}, {.u64 = peer_.packed()}};
  return epoll_ctl(poller_.get(), operation, socket_.get(), &wanted);
}

// The thread's queue of errors is shared with the user's own uses of OpenSSL, so it is left empty.
bool psk_connection::lacks_input() const {
  if (SSL_want_read(session_.get()) && BIO_should_retry(SSL_get_rbio(session_.get()))) return true;
  ERR_clear_error();
  return false;
}

bool psk_connection::write(std::span<const char> bytes) {
  std::size_t written = 0;
  if (SSL_write_ex(session_.get(), bytes.data(), bytes.size(), &written) == 1) return send_records();
  ERR_clear_error();
  return false;
}

bool psk_connection::send_records() {
  BIO* const records = SSL_get_wbio(session_.get());
  if (const std::size_t size = BIO_ctrl_pending(records); size > 0) {
    unsent_.resize(unsent_.size() + size);
    BIO_read(records, &unsent_[unsent_.size() - size], static_cast<int>(size));
  }
  if (!unsent_.empty()) {
    const ssize_t sent = send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) return false;
    unsent_.erase(unsent_.begin(), unsent_.begin() + std::max<ssize_t>(sent, 0));
  }
  return awaits_room_ != unsent_.empty() || register_as(EPOLL_CTL_MOD, !unsent_.empty()) == 0;
}

bool psk_connection::read(frame_bytes& into) {
  SSL* const session = session_.get();
  if (!is_open_) {
    is_open_ = SSL_do_handshake(session) == 1;
    if (!(is_open_ || lacks_input()) || !send_records()) return false;
    if (!is_open_) return true;
  }
  if (awaits_room_ && !send_records()) return false;

  // The poller cannot see the records that OpenSSL has read ahead, so those are always taken.
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;  // NOLINT(*-member-init): it is only written to.
  do {
    std::size_t size = 0;
    if (SSL_read_ex(session, record.data(), record.size(), &size) != 1) return lacks_input();
    into.insert(into.end(), record.data(), record.data() + size);
  } while (SSL_has_pending(session) == 1 && into.size() <= direct_paths::incoming_bytes_max);
  return true;
}

}  // namespace troupe::detail
