// These functions interpose on CAF's and OpenSSL's own, to do what CAF 0.17 offers no way to do. They are
// linked only with the code that opens links, and they change only the handshakes of CAF's own connections.

#include "caf_hooks.hpp"

#include <dlfcn.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <poll.h>
#include <sys/socket.h>

#include <atomic>
#include <caf/detail/get_root_uuid.hpp>
#include <caf/openssl/session.hpp>
#include <set>

#include "base/ids.hpp"
#include "base/machine/credentials.hpp"
#include "base/time.hpp"

// CAF names a process after its pid, its network cards and its root disk, and containers can agree in all
// three. It would then take two processes for one.
std::string caf::detail::get_root_uuid() {
  using troupe::detail::random_name;
  return random_name() + random_name() + random_name() + random_name();
}

namespace {

thread_local bool is_making_session = false;

}  // namespace

// CAF reads the credentials anew for each connection, and throws on its own thread if it has no descriptor
// for that. Null makes it close the connection.
caf::openssl::session_ptr caf::openssl::make_session(actor_system& sys, native_socket fd,
                                                     bool from_accepted_socket) try {
  static const auto original = reinterpret_cast<decltype(&make_session)>(
      dlsym(RTLD_NEXT, "_ZN3caf7openssl12make_sessionERNS_12actor_systemEib"));
  is_making_session = true;
  session_ptr made = original(sys, fd, from_accepted_socket);
  is_making_session = false;
  return made;
} catch (const std::exception&) {
  is_making_session = false;
  return nullptr;
}

namespace {

using namespace troupe::detail;

// CAF does not join its detached threads, so one may still be inside OpenSSL when the process exits.
[[maybe_unused]] const int is_kept_at_exit = OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);

const int caf_mark = SSL_CTX_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);

std::mutex dialling;
std::atomic<credential_role> role_required = credential_role::head;
std::atomic<bool> was_role_unmet = false;
std::atomic<bool> was_certificate_shown = false;

/// The accepted connections that have yet to be let in.
class strangers {
public:
  static strangers& all() {
    static auto* const only = new strangers;
    return *only;
  }

  /// Returns false for one that has had to make room. That is the oldest, since a member's handshake is
  /// quick.
  bool keep(std::uint64_t& number) {
    constexpr std::size_t count_max = 128;
    const std::lock_guard lock{mutex_};
    if (number == 0) numbers_.insert(number = ++last_number_);
    if (numbers_.size() > count_max) numbers_.erase(numbers_.begin());
    return numbers_.contains(number);
  }
  void forget(std::uint64_t number) {
    const std::lock_guard lock{mutex_};
    numbers_.erase(number);
  }

private:
  std::mutex mutex_;
  std::set<std::uint64_t> numbers_;
  std::uint64_t last_number_ = 0;
};

struct handshake {
  handshake() = default;
  handshake(handshake&&) = delete;
  ~handshake() { strangers::all().forget(stranger); }

  deadline began = steady::now();
  deadline last_tried{};
  std::uint64_t stranger = 0;
};

int verify(int is_valid, X509_STORE_CTX* chain) {
  const X509& shown = *X509_STORE_CTX_get_current_cert(chain);
  const auto* const ssl =
      static_cast<SSL*>(X509_STORE_CTX_get_ex_data(chain, SSL_get_ex_data_X509_STORE_CTX_idx()));
  if (SSL_is_server(ssl) == 0) was_certificate_shown = true;
  if (!is_valid || is_revoked(shown)) return 0;
  if (X509_STORE_CTX_get_error_depth(chain) > 0 || SSL_is_server(ssl) == 1 || role_in(shown) >= role_required)
    return 1;
  was_role_unmet = true;
  return 0;
}

handshake& handshake_of(SSL* ssl) {
  static const int slot = SSL_get_ex_new_index(
      0, nullptr, nullptr, nullptr,
      [](void*, void* ended, CRYPTO_EX_DATA*, int, long, void*) { delete static_cast<handshake*>(ended); });
  if (!SSL_get_ex_data(ssl, slot)) SSL_set_ex_data(ssl, slot, new handshake);
  return *static_cast<handshake*>(SSL_get_ex_data(ssl, slot));
}

// CAF retries a handshake without a pause while it waits for the other side, so this adds a pause. All links
// share the thread, so the pause is brief and happens once per round of stalled handshakes.
void rest_for(SSL* ssl, const handshake& stalled) {
  constexpr timespec rest{0, 200'000};
  thread_local deadline last_rest{};
  if (!SSL_want_read(ssl) || stalled.last_tried <= last_rest) return;
  pollfd socket{SSL_get_fd(ssl), POLLIN, 0};
  ppoll(&socket, 1, &rest, nullptr);
  last_rest = steady::now();
}

// Limits a handshake's time, because CAF closes a silent connection only after the handshake is done.
int shake_hands(SSL* ssl, int (*openssl)(SSL*), bool is_accepted) {
  constexpr auto handshake_time_max = 5s;
  ERR_clear_error();
  if (!SSL_CTX_get_ex_data(SSL_get_SSL_CTX(ssl), caf_mark)) return openssl(ssl);
  handshake& state = handshake_of(ssl);
  rest_for(ssl, state);
  state.last_tried = steady::now();
  if (state.last_tried - state.began > handshake_time_max ||
      (is_accepted && !strangers::all().keep(state.stranger)))
    shutdown(SSL_get_fd(ssl), SHUT_RDWR);
  const int result = openssl(ssl);
  if (result == 1) strangers::all().forget(state.stranger);
  return result;
}

}  // namespace

role_requirement::role_requirement(credential_role least) : lock_{dialling} {
  role_required = least;
  was_role_unmet = was_certificate_shown = false;
}

// A handshake that outlasts its dial must not pass more easily than it would have.
role_requirement::~role_requirement() {
  role_required = credential_role::head;
}

bool role_requirement::was_unmet() const {
  return lock_.owns_lock() && was_role_unmet;
}

bool role_requirement::has_seen_certificate() const {
  return lock_.owns_lock() && was_certificate_shown;
}

extern "C" int SSL_accept(SSL* ssl) {
  static const auto openssl = reinterpret_cast<decltype(&SSL_accept)>(dlsym(RTLD_NEXT, "SSL_accept"));
  return shake_hands(ssl, openssl, true);
}

extern "C" int SSL_connect(SSL* ssl) {
  static const auto openssl = reinterpret_cast<decltype(&SSL_connect)>(dlsym(RTLD_NEXT, "SSL_connect"));
  return shake_hands(ssl, openssl, false);
}

// Credentials that are revoked, or lack the role that was dialled for, fail the handshake like a stranger's.
extern "C" void SSL_CTX_set_verify(SSL_CTX* ctx, int mode, SSL_verify_cb callback) {
  static const auto openssl =
      reinterpret_cast<decltype(&SSL_CTX_set_verify)>(dlsym(RTLD_NEXT, "SSL_CTX_set_verify"));
  if (is_making_session) SSL_CTX_set_ex_data(ctx, caf_mark, ctx);
  openssl(ctx, mode, is_making_session ? verify : callback);
}

// OpenSSL keeps one queue of errors for each thread, which must be empty before each of these calls. CAF
// never empties it, so after one connection has failed, the next on that thread that merely has to wait is
// taken for broken too. A stranger could cut every link that way.
extern "C" int SSL_read(SSL* ssl, void* buf, int num) {
  static const auto openssl = reinterpret_cast<decltype(&SSL_read)>(dlsym(RTLD_NEXT, "SSL_read"));
  ERR_clear_error();
  return openssl(ssl, buf, num);
}

extern "C" int SSL_write(SSL* ssl, const void* buf, int num) {
  static const auto openssl = reinterpret_cast<decltype(&SSL_write)>(dlsym(RTLD_NEXT, "SSL_write"));
  ERR_clear_error();
  return openssl(ssl, buf, num);
}
