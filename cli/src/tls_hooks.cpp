// These stand in front of OpenSSL's own functions, for what CAF 0.17 gives no way to do. They are here
// because only this executable makes links, so users' programs keep their symbols.

#include <dlfcn.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "node/credentials.hpp"

// Revoked credentials fail the handshake, like a stranger's.
extern "C" void SSL_CTX_set_verify(SSL_CTX* ctx, int mode, SSL_verify_cb callback) {
  static const auto openssl =
      reinterpret_cast<decltype(&SSL_CTX_set_verify)>(dlsym(RTLD_NEXT, "SSL_CTX_set_verify"));
  const SSL_verify_cb unless_revoked = [](int is_valid, X509_STORE_CTX* chain) -> int {
    return is_valid && !troupe::detail::is_revoked(*X509_STORE_CTX_get_current_cert(chain));
  };
  openssl(ctx, mode, callback ? callback : unless_revoked);
}

// OpenSSL keeps one queue of errors for each thread, which must be empty before a read or write. CAF never
// empties it, so after one connection has failed, the next on that thread that merely has to wait is taken
// for broken too. A stranger could cut every link that way.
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
