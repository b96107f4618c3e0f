#pragma once

#include <string_view>

#include "interpreter.hpp"

namespace troupe::python {

/// Throws the core's error for an exception that escaped from `function`. Python gets the original back.
/// `SystemExit` becomes an `exit_request`.
[[noreturn]] void throw_as_failure(nb::handle exception, std::string_view function);

}  // namespace troupe::python
