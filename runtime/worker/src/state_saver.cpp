#include "state_saver.hpp"

#include <fmt/core.h>

#include "base/system.hpp"
#include "base/values/blobs.hpp"

namespace troupe::detail {

value within_durable_limit(value content, std::string_view what) {
  if (content.size > durable_bytes_max) {
    throw input_error{fmt::format("{} takes {}, and the limit for a durable actor is {}", what,
                                  format_bytes(content.size), format_bytes(durable_bytes_max))};
  }
  if (content.blob) return load_blob(content);
  return content;
}

void state_saver::after_call(const durability_begun& terms, served_call& call, reply_message& reply) {
  const bool is_constructor = call.header.concurrency > 0;
  if (is_constructor && reply.status == reply_status::failed) return;
  std::shared_ptr<void>& instance = call.box->instance;
  const auto restore = [&] {
    function_to_run(terms.restore)
        .invoke({.arguments = {&*latest_, 1}, .instance = instance, .name = restore_name});
  };
  try {
    if (is_constructor) latest_ = terms.state;
    if (is_constructor && latest_) return restore();
    reply.result = within_durable_limit(std::move(reply.result), "the result");
    value state = within_durable_limit(
        function_to_run(terms.save).invoke({.arguments = {}, .instance = instance, .name = save_name}),
        "the state");
    if (terms.is_on_disk && !state.refs.empty())
      throw input_error{"the state of a detached actor goes to disk, so it can hold no ref or handle"};
    if (!latest_ || latest_->bytes != state.bytes || latest_->refs != state.refs)
      latest_ = call.state = std::move(state);
  } catch (...) {
    failure cause = current_failure(std::string{call.name()}, {});
    cause.message = (!is_constructor ? "the call was undone, since it could not be saved: "
                     : latest_       ? "its state could not be restored: "
                                     : "its state cannot be saved: ") +
                    cause.message;
    reply.status = reply_status::failed;
    reply.result = failed_with(cause).content;
    call.parts.clear();
    // If even this throws, the worker ends, and the actor restarts from the same state.
    if (!is_constructor) restore();
  }
}

}  // namespace troupe::detail
