#include "tls_stream.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include "base/machine/credentials.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

/// A record holds only 16 KiB, so a system call for each would cost as much as encrypting it.
constexpr int bytes_per_system_call = 128 << 10;
/// The link between the two nodes has heartbeats, so this limit matters only if the stream alone fails.
constexpr int silence_seconds_max = 30;

void require_tls(bool succeeded) {
  if (succeeded) return;
  const char* const reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  throw error{reason ? reason : "the connection broke"};
}

/// Retries after EINTR, which a socket with a timeout returns when the process is stopped and continued.
int uninterrupted(const std::invocable auto& call) {
  for (;;) {
    errno = 0;
    if (const int result = call(); result > 0 || errno != EINTR) return result;
  }
}

template <class Value>
void set_option(const descriptor& socket, int level, int name, const Value& value) {
  checked(setsockopt(socket.get(), level, name, &value, sizeof value), "set a socket's option");
}

int if_of_a_node(int is_valid, X509_STORE_CTX* chain) {
  const X509& shown = *X509_STORE_CTX_get_current_cert(chain);
  const bool is_authority = X509_STORE_CTX_get_error_depth(chain) > 0;
  return is_valid && !is_revoked(shown) && (is_authority || role_in(shown) >= credential_role::node);
}

/// The file is read each time, since it can be replaced under a running node.
SSL* new_session(const std::filesystem::path& credentials) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context{SSL_CTX_new(TLS_method()), SSL_CTX_free};
  SSL_CTX* const settings = context.get();
  const char* const file = credentials.c_str();
  require_tls(settings && SSL_CTX_set_min_proto_version(settings, TLS1_3_VERSION) == 1 &&
              SSL_CTX_use_certificate_chain_file(settings, file) == 1 &&
              SSL_CTX_use_PrivateKey_file(settings, file, SSL_FILETYPE_PEM) == 1 &&
              SSL_CTX_load_verify_file(settings, file) == 1 && SSL_CTX_set_num_tickets(settings, 0) == 1);
  SSL_CTX_set_verify(settings, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, if_of_a_node);
  return SSL_new(settings);
}

}  // namespace

tls_stream::tls_stream(const std::filesystem::path& credentials, const descriptor& socket, end own)
    : session_{new_session(credentials), SSL_free} {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  // TCP_USER_TIMEOUT is avoided because it keeps counting while both processes are paused.
  set_option(socket, SOL_SOCKET, SO_RCVTIMEO, timeval{silence_seconds_max, 0});
  set_option(socket, SOL_SOCKET, SO_SNDTIMEO, timeval{silence_seconds_max, 0});
  SSL* const session = session_.get();
  require_tls(session && SSL_set_fd(session, socket.get()) == 1);

  // A client's handshake ends before its certificate is checked, so the reader confirms with one byte.
  char welcome = 0;
  if (own == end::reader) {
    require_tls(uninterrupted([&] { return SSL_accept(session); }) == 1);
    write({&welcome, 1});
    // The buffer grows only after the handshake, so that an unauthenticated peer costs little memory.
    require_tls(SSL_free_buffers(session) == 1);
    SSL_set_default_read_buffer_len(session, bytes_per_system_call);
    SSL_set_read_ahead(session, 1);
    return;
  }
  require_tls(uninterrupted([&] { return SSL_connect(session); }) == 1 && read_some({&welcome, 1}) == 1);
  BIO* const batching = BIO_new(BIO_f_buffer());
  require_tls(batching);
  SSL_set0_wbio(session, BIO_push(batching, BIO_new_socket(socket.get(), BIO_NOCLOSE)));
  require_tls(BIO_next(batching) && BIO_set_write_buffer_size(batching, bytes_per_system_call) == 1);
}

void tls_stream::write(std::span<const char> bytes) {
  SSL* const session = session_.get();
  std::size_t written = 0;
  require_tls(uninterrupted([&] { return SSL_write_ex(session, bytes.data(), bytes.size(), &written); }) ==
                  1 &&
              uninterrupted([&] { return BIO_flush(SSL_get_wbio(session)); }) == 1);
}

void tls_stream::finish() {
  // The first call announces the shutdown, and the second waits for the reader's confirmation.
  const auto shut_down = [&] { return SSL_shutdown(session_.get()); };
  require_tls(uninterrupted(shut_down) >= 0);
  require_tls(uninterrupted(shut_down) == 1);
}

std::size_t tls_stream::read_some(std::span<char> into) {
  SSL* const session = session_.get();
  std::size_t count = 0;
  if (uninterrupted([&] { return SSL_read_ex(session, into.data(), into.size(), &count); }) == 1)
    return count;
  require_tls(SSL_get_error(session, 0) == SSL_ERROR_ZERO_RETURN && SSL_shutdown(session) == 1);
  return 0;
}

bool tls_stream::is_peer_revoked() const {
  return is_revoked(*SSL_get0_peer_certificate(session_.get()));
}

}  // namespace troupe::detail
