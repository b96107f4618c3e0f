#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

namespace troupe::detail {

/// While this object lives, `troupe explain` reports what blocks a library, which the runtime cannot see.
class status_note {
public:
  /// Returns a sentence, or nothing. It runs on another thread, under the session's lock, so it must not wait
  /// for anything that uses troupe.
  using writer = std::function<std::string()>;

  explicit status_note(writer write);
  status_note(status_note&&) = delete;
  ~status_note();

  static std::vector<std::string> all();

private:
  std::list<writer>::iterator place_;
};

}  // namespace troupe::detail
