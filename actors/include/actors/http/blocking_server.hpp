#pragma once

#include <stdexcept>
#include "base/machine/address.hpp"
#include "troupe/detail/function_ref.hpp"
#include "troupe/http.hpp"

namespace troupe::detail {

/// Its text is the reason alone.
struct listen_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Serves requests without bodies for ever, and calls `answer` on a pool of threads. Throws
/// `listen_error` if it cannot listen.
[[noreturn]] void serve_http(const address& at, function_ref<void(int port)> on_listening,
                             function_ref<http_response(const http_request&)> answer);

}  // namespace troupe::detail
