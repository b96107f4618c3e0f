#pragma once

#include <map>

#include "callbacks.hpp"
#include "session_core.hpp"

namespace troupe::detail {

/// To a process: which library has this function? Answered with an `optional<shared_library>`.
struct library_wanted {
  object_id reply{};
  function_id function{};
};

struct shared_library {
  std::string path{};
  /// For another node: its bytes and those of the libraries of its own that it needs, by file name.
  std::map<std::string, buffer> files{};
};

/// Gives workers the libraries that this process has opened with `dlopen`.
class library_server {
public:
  explicit library_server(session_core& core) : core_{core} {}

  void on(endpoint from, const library_wanted& message);
  void stop() { reader_.stop(); }

private:
  session_core& core_;
  std::map<std::string, value> packed_;  ///< By path. Only `reader_` touches it.
  callback_thread reader_;
};

/// Unless it is loaded, asks the processes that may have made this thread's call for the function's library,
/// and loads it. Throws `input_error` if none has it, or if it cannot be loaded.
void load_library_of(function_id function);

}  // namespace troupe::detail
