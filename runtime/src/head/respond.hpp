#pragma once

#include "objects/messages.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {

/// Answers with what `make` returns, or refuses with what it throws.
template <class Make>
void respond(outbox& out, const object_id& reply, const Make& make) {
  try {
    answer(out, reply, make());
  } catch (const input_error& cause) {
    refuse(out, reply, {failure_kind::input, cause.what()});
  } catch (const error& cause) {
    refuse(out, reply, {failure_kind::other, cause.what()});
  }
}

}  // namespace troupe::detail
