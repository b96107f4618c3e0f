#pragma once

#include "code.hpp"
#include "troupe/detail/actor.hpp"

namespace troupe::python {

/// What `invocation::instance` holds for a Python actor.
struct instance {
  instance(shared_object made, bool runs_on_loop) : self{std::move(made)}, is_async{runs_on_loop} {}
  instance(instance&&) = delete;
  /// Runs what is due at its orderly end, such as `__ray_shutdown__`.
  ~instance();

  shared_object self;
  bool is_async = false;  ///< All its methods run on the event loop.
};

/// A `gil_lock` for a worker's threads, which keep their Python thread-local variables from call to call.
class worker_gil_lock {
public:
  worker_gil_lock();

private:
  gil_lock held_;
};

/// These are stored with a detached actor, so they have names, which stay the same in every release.
const detail::durable_spec& saving_by_name();

// A deployment's controller calls these by id, since it knows no method names.
extern const detail::function_id check_health_id;
extern const detail::function_id reconfigure_id;

/// A new call's ref. A coroutine that makes a call has it cancelled with its own.
object_ref child_ref(detail::object result);

}  // namespace troupe::python
