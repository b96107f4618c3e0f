#include "http/tls.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

auto reader_of(const std::string& text) {
  return std::unique_ptr<BIO, decltype(&BIO_free)>{
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

void require(bool condition, const std::string& problem) {
  const char* const reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  if (!condition) throw input_error{reason ? problem + " (" + reason + ")" : problem};
}

}  // namespace

tls_context make_tls_context(const std::string& certificates, const std::string& key) {
  tls_context context{SSL_CTX_new(TLS_server_method()), SSL_CTX_free};
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  // Without a callback, OpenSSL would ask the terminal for an encrypted key's password.
  pem_password_cb* const no_password = [](char*, int, int, void*) { return 0; };

  const auto chain = reader_of(certificates);
  const std::unique_ptr<X509, decltype(&X509_free)> own{
      PEM_read_bio_X509(chain.get(), nullptr, no_password, nullptr), X509_free};
  require(own != nullptr, "tls_certificate holds no certificate whose BEGIN and END are lines of their own");
  require(SSL_CTX_use_certificate(context.get(), own.get()) == 1, "tls_certificate cannot be used");
  while (X509* const issuer = PEM_read_bio_X509(chain.get(), nullptr, no_password, nullptr)) {
    if (SSL_CTX_add0_chain_cert(context.get(), issuer) != 1) X509_free(issuer);
  }
  require(ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE,
          "tls_certificate has a damaged certificate after its first");
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> secret{
      PEM_read_bio_PrivateKey(reader_of(key).get(), nullptr, no_password, nullptr), EVP_PKEY_free};
  require(secret != nullptr,
          "tls_key holds no private key whose BEGIN and END are lines of their own, or one that needs a "
          "password");
  require(SSL_CTX_use_PrivateKey(context.get(), secret.get()) == 1 &&
              SSL_CTX_check_private_key(context.get()) == 1,
          "tls_key is not the key of tls_certificate");
  return context;
}

void refuse_if_expired(const tls_context& context) {
  if (X509_cmp_current_time(X509_get0_notAfter(SSL_CTX_get0_certificate(context.get()))) < 0)
    throw input_error{"tls_certificate has expired: renew it"};
}

}  // namespace troupe::detail
