#include "protocol/wire/failure.hpp"

#include <cxxabi.h>

#include <memory>

#include "protocol/wire/message.hpp"
#include "protocol/wire/user_exceptions.hpp"
#include "troupe/detail/function.hpp"
#include "troupe/exceptions.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t message_bytes_max = std::size_t{64} << 10;

std::string current_exception_type() {
  const char* const mangled = abi::__cxa_current_exception_type()->name();
  const std::unique_ptr<char, void (*)(void*)> name{abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr),
                                                    std::free};
  return plain_name(name ? name.get() : mangled);
}

failure_kind kind_of_error(const std::exception& thrown) {
  if (dynamic_cast<const worker_died_error*>(&thrown)) return failure_kind::worker_died;
  if (dynamic_cast<const actor_died_error*>(&thrown)) return failure_kind::actor_died;
  if (dynamic_cast<const object_lost_error*>(&thrown)) return failure_kind::object_lost;
  if (dynamic_cast<const cancelled_error*>(&thrown)) return failure_kind::cancelled;
  if (dynamic_cast<const deadlock_error*>(&thrown)) return failure_kind::deadlock;
  if (dynamic_cast<const unschedulable_error*>(&thrown)) return failure_kind::unschedulable;
  if (dynamic_cast<const overloaded_error*>(&thrown)) return failure_kind::overloaded;
  if (dynamic_cast<const input_error*>(&thrown)) return failure_kind::input;
  return failure_kind::task;
}

template <class Error>
[[noreturn]] void raise(Error thrown, const failure& cause) {
  inside_of(thrown) = std::make_shared<const failure>(cause);
  throw std::move(thrown);
}

/// Copies the language-specific details of the failure that caused `thrown`, if there is one.
failure with_origin_of(const std::exception& thrown, failure described) {
  const auto* const own = dynamic_cast<const error*>(&thrown);
  if (const failure* const origin = own ? inside_of(*own).get() : nullptr) {
    described.original = origin->original;
    described.trace = origin->trace;
    described.actor = origin->actor;
    described.registered_type = origin->registered_type;
    described.fields = origin->fields;
    described.is_final = origin->is_final;
    if (origin->kind == failure_kind::input && described.kind == failure_kind::input)
      described.type = origin->type;
    // Other kinds already have the stage in their message.
    if (origin->kind == failure_kind::task && described.kind == failure_kind::task)
      described.stage = origin->stage;
  }
  return described;
}

}  // namespace

outcome failed_with(const failure& cause) {
  return {pack(cause), true};
}

failure failure_in(const value& content) {
  return decode<failure>(content);
}

std::string explain(const failure& cause) {
  try {
    throw_failure(cause);
  } catch (const error& thrown) {
    return thrown.what();
  }
}

std::string explain_with_trace(const failure& cause) {
  return cause.trace.empty() ? explain(cause) : explain(cause) + '\n' + cause.trace;
}

std::string explain_with_trace(const std::exception& thrown) {
  return explain_with_trace(with_origin_of(thrown, {.message = thrown.what()}));
}

void throw_failure(const failure& cause) {
  const std::string prefix = cause.stage.empty() ? "" : "stage " + cause.stage + ": ";
  const std::string message = prefix + cause.message;
  switch (cause.kind) {
    case failure_kind::task:
      raise(task_error{cause.function, cause.node, cause.type, cause.message, prefix}, cause);
    case failure_kind::worker_died: raise(worker_died_error{message}, cause);
    case failure_kind::actor_died: raise(actor_died_error{message}, cause);
    case failure_kind::object_lost: raise(object_lost_error{message}, cause);
    case failure_kind::timeout: raise(timeout_error{message}, cause);
    case failure_kind::cancelled: raise(cancelled_error{message}, cause);
    case failure_kind::deadlock: raise(deadlock_error{message}, cause);
    case failure_kind::unschedulable: raise(unschedulable_error{message}, cause);
    case failure_kind::overloaded: raise(overloaded_error{message}, cause);
    case failure_kind::input: raise(input_error{message}, cause);
    case failure_kind::past_end:
    case failure_kind::other: break;
  }
  throw error{message};
}

failure current_failure(const std::string& function, const std::string& node) {
  try {
    throw;
  } catch (const task_error& nested) {
    return with_origin_of(
        nested, {failure_kind::task, nested.message(), nested.function(), nested.node(), nested.type()});
  } catch (const std::exception& thrown) {
    const std::string_view message = std::string_view{thrown.what()}.substr(0, message_bytes_max);
    failure described = with_origin_of(
        thrown, {kind_of_error(thrown), std::string{message}, function, node, current_exception_type()});
    if (const auto* const passed_on = dynamic_cast<const received_exception*>(&thrown)) {
      try {
        std::rethrow_exception(passed_on->cause);
      } catch (...) {
        described = current_failure(function, node);
      }
    }
    add_registered_fields(thrown, described);
    return described;
  } catch (...) {
    return {failure_kind::task, "it is no std::exception, so it has no message", function, node,
            current_exception_type()};
  }
}

}  // namespace troupe::detail
