#pragma once

// The rules of the GIL. The core's threads take it to run Python, so whatever may wait for the core, or join
// one of its threads, must let go of it first. The core never runs Python under its own lock.

#include <nanobind/nanobind.h>

#include <memory>
#include <utility>

#include "base/fork.hpp"
#include "troupe/detail/call_site.hpp"
#include "troupe/detail/function_ref.hpp"
#include "troupe/detail/setup_timer.hpp"

namespace troupe::python {

namespace nb = nanobind;

/// Wraps code that may take the GIL. At exit, Python unwinds a daemon thread that tries to, which neither
/// nanobind's frames nor the core's survive. Such a thread sleeps here instead, as in Python 3.14.
void shield(detail::function_ref<void()> takes_gil);

/// A borrowed Python function, whose calls are shielded.
class shielded_function : public nb::handle {
public:
  shielded_function() = default;
  explicit shielded_function(nb::handle callable) : nb::handle{callable} {}

  template <class... Arguments>
  nb::object operator()(Arguments&&... arguments) const {
    nb::object result;
    shield([&] { result = nb::handle::operator()(std::forward<Arguments>(arguments)...); });
    return result;
  }
};

template <class... Arguments>
nb::object call_method(nb::handle self, const char* name, Arguments&&... arguments) {
  const nb::object method = self.attr(name);
  return shielded_function{method}(std::forward<Arguments>(arguments)...);
}

/// Takes the GIL on any thread, also one that has it.
class gil_lock {
public:
  gil_lock() {
    shield([this] { state_ = PyGILState_Ensure(); });
  }
  gil_lock(gil_lock&&) = delete;
  ~gil_lock() { PyGILState_Release(state_); }

private:
  PyGILState_STATE state_{};
};

/// Releases the GIL. Meanwhile a wait on the main thread throws if a signal handler does, as for Ctrl-C.
class without_gil {
public:
  without_gil();
  without_gil(without_gil&&) = delete;
  ~without_gil();

private:
  PyThreadState* state_;
};

/// Calls `troupe.init` unless there is a cluster. Throws in a child forked from a troupe process.
void require_cluster();

struct with_cluster {
  with_cluster() { require_cluster(); }
};

using releases_gil = nb::call_guard<without_gil>;
/// One struct, because nanobind does not keep the order of several guards.
struct with_cluster_without_gil {
  with_cluster first;
  without_gil second;
};
using uses_cluster = nb::call_guard<with_cluster_without_gil>;

/// Counts its lifetime as the worker's set-up if a module is imported meanwhile.
class import_timer {
public:
  import_timer() = default;
  import_timer(import_timer&&) = delete;
  ~import_timer() {
    if (PyDict_Size(PyImport_GetModuleDict()) == modules_) timed_.discard();
  }

private:
  detail::setup_timer timed_;
  Py_ssize_t modules_ = PyDict_Size(PyImport_GetModuleDict());
};

/// Where the innermost code outside this package is, such as `train.py:12`.
detail::call_site site_here(bool is_called_directly = false);

/// A function or class of a module. It is never released, so a static may keep it.
shielded_function imported(const char* module, const char* name);

/// A reference that any thread may copy and drop.
using shared_object = std::shared_ptr<PyObject>;
shared_object share(nb::object held);

/// A Python exception that the core may keep, and throw any number of times. nanobind's can be raised once.
struct raised_in_python : std::exception {
  explicit raised_in_python(const nb::python_error& thrown) : value{share(nb::borrow(thrown.value()))} {}
  shared_object value;
};

/// Lets Python own an object whose destructor may block. A forked child leaks it: it is the parent's.
template <class T>
std::shared_ptr<T> dropped_without_gil(T item) {
  return {new T{std::move(item)}, [](const T* owned) {
            if (detail::is_forked()) return;
            const without_gil released;
            delete owned;
          }};
}

}  // namespace troupe::python
