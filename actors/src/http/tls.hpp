#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

namespace troupe::detail {

using tls_context = std::shared_ptr<SSL_CTX>;

/// For a server that speaks TLS 1.2 or newer. Both are in PEM. Throws `input_error` unless they fit each
/// other.
tls_context make_tls_context(const std::string& certificates, const std::string& key);

/// Only for a new offer: one that is being served goes on, for the clients that accept it.
void refuse_if_expired(const tls_context& context);

}  // namespace troupe::detail
