#pragma once

#include "troupe/detail/function.hpp"

namespace troupe::detail {

/// Returns nothing for a function of the executable, or of the library that the runtime itself is part of.
std::optional<function_id> register_if_in_library(const function_info& function);

/// Null unless its library is loaded here. Throws `input_error` if two functions have the id.
const function_info* find_library_function(function_id id);

std::vector<const function_info*> library_functions();

/// What a worker does around the registry, which knows nothing of sessions.
struct registry_hooks {
  void (*load_library_of)(function_id) = nullptr;
  void (*before_run)(const function_info&) = nullptr;
};

/// Set these before the first call runs.
inline registry_hooks worker_hooks;

}  // namespace troupe::detail
