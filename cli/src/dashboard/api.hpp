#pragma once

#include "admin/head_client.hpp"
#include "troupe/errors.hpp"
#include "troupe/http.hpp"

namespace troupe::cli {

class malformed_request : public input_error {
public:
  using input_error::input_error;
};

/// Answers `/metrics` and the paths under `/api`. Throws `malformed_request` for what cannot be read, and
/// any other `input_error` for what does not exist.
http_response answer_api(detail::head_client& head, const http_request& request);

}  // namespace troupe::cli
