#include "errors.hpp"

#include "bindings.hpp"
#include "protocol/wire/failure.hpp"
#include "troupe/cluster.hpp"
#include "values.hpp"

namespace troupe::python {
namespace {

using namespace detail;

void raise_in_python(const error& thrown) {
  failure cause = current_failure({}, {});
  if (dynamic_cast<const timeout_error*>(&thrown)) cause.kind = failure_kind::timeout;
  if (typeid(thrown) == typeid(error)) cause.kind = failure_kind::other;
  const nb::object exception =
      imported("troupe._failures", "exception_for")(to_python(cause), to_python(std::string{thrown.what()}));
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
}

}  // namespace

void throw_as_failure(nb::handle exception, std::string_view function) {
  if (PyErr_GivenExceptionMatches(exception.ptr(), PyExc_SystemExit))
    throw from_python<exit_request>(imported("troupe._failures", "exit_request_for")(exception));
  const shielded_function describe = imported("troupe._failures", "failure_for");
  throw_failure(from_python<failure>(describe(exception, function, this_node())));
}

void bind_errors() {
  nb::register_exception_translator([](const std::exception_ptr& escaped, void*) {
    try {
      std::rethrow_exception(escaped);
    } catch (const raised_in_python& thrown) {
      PyErr_SetObject(nb::handle{thrown.value.get()}.type().ptr(), thrown.value.get());
    } catch (const error& thrown) {
      raise_in_python(thrown);
    }
  });
}

}  // namespace troupe::python
