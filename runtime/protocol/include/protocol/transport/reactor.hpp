#pragma once

#include <memory>
#include <vector>

#include "base/time.hpp"

namespace troupe::detail {

/// Sleeps until descriptors are readable. It exists to keep Asio's headers in one file.
///
/// One thread at a time may `wait`. The calls that name a descriptor need a lock among themselves, but may
/// run beside `wait`.
class reactor {
public:
  reactor();
  ~reactor();

  /// Has `wait` report `fd` once, when it is readable or hung up. Call again for the next time.
  void arm(int fd);
  /// Call before closing `fd`. A report that was already under way may still come.
  void forget(int fd);

  /// Valid until the next call. May be empty.
  const std::vector<int>& wait(deadline until);
  /// Makes the current or the next `wait` return. Safe on any thread.
  void wake();

private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace troupe::detail
