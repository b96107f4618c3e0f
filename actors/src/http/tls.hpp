#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

namespace troupe::detail {

using tls_context = std::shared_ptr<SSL_CTX>;

/// For a server of TLS 1.2 or newer. Takes PEM text. Throws `input_error` unless key and certificate match.
tls_context make_tls_context(const std::string& certificates, const std::string& key);

/// Only for a new version. A running version keeps its expired certificate, for clients that accept it.
void refuse_if_expired(const tls_context& context);

}  // namespace troupe::detail
