// OpenSSL keeps one queue of errors for each thread, which must be empty before a read or write. CAF 0.17
// never empties it, so after one connection has failed, the next on that thread that merely has to wait is
// taken for broken too. A stranger could cut every link that way. These stand in front of OpenSSL's own
// functions.
//
// They are here because only this executable makes links, so users' programs keep their symbols.

#include <dlfcn.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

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
