#pragma once

#include <atomic>
#include <memory>

namespace troupe::detail {

// A forked child shares its parent's rings and sockets but none of its threads, and a lock that one of those
// held stays locked for ever. So the child must leave all of troupe's state alone.

inline std::atomic<bool> is_in_job = false;

/// Whether this process was forked from one that was part of a job.
bool is_forked();

/// Throws `input_error` if `is_forked()`.
void refuse_if_forked();

/// For an object whose destructor joins a thread or waits for the cluster. A forked child never destroys it.
template <class T, class... Arguments>
std::shared_ptr<T> make_parent_owned(Arguments&&... arguments) {
  return {new T(std::forward<Arguments>(arguments)...), [](const T* owned) {
            if (!is_forked()) delete owned;
          }};
}

}  // namespace troupe::detail
