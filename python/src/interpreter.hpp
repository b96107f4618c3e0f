#pragma once

// The rules of the GIL. The core's threads take it to run Python, so whatever may wait for the core, or join
// one of its threads, must let go of it first. The core never runs Python under its own lock.

#include <nanobind/nanobind.h>

#include <memory>
#include <utility>

namespace troupe::python {

namespace nb = nanobind;

/// Lets go of the GIL. The main thread's waits meanwhile throw if a signal's handler does, as Ctrl-C's will.
class without_gil {
public:
  without_gil();
  without_gil(const without_gil&) = delete;
  without_gil& operator=(const without_gil&) = delete;
  ~without_gil();

private:
  PyThreadState* state_;
};

/// Calls `troupe.init` unless there is a cluster. Throws in a child that was forked from one of its
/// processes.
void require_cluster();

struct with_cluster {
  with_cluster() { require_cluster(); }
};

using releases_gil = nb::call_guard<without_gil>;
/// In this order, which nanobind does not keep among several guards.
struct with_cluster_without_gil {
  with_cluster first;
  without_gil second;
};
using uses_cluster = nb::call_guard<with_cluster_without_gil>;

/// An attribute of one of the package's modules. It is never released, so a static may keep it.
nb::handle imported(const char* module, const char* name);

/// A reference that any thread may copy and drop.
using shared_object = std::shared_ptr<PyObject>;
shared_object share(nb::object held);

/// A Python exception that the core may keep, and throw any number of times. nanobind's can be raised once.
struct raised_in_python : std::exception {
  explicit raised_in_python(const nb::python_error& thrown) : value{share(nb::borrow(thrown.value()))} {}
  shared_object value;
};

/// Whether this process was forked from one that uses troupe.
bool is_forked();

/// For Python to own something whose destructor may wait. In a forked child it still belongs to the parent.
template <class T>
std::shared_ptr<T> dropped_without_gil(T item) {
  return {new T{std::move(item)}, [](const T* owned) {
            if (is_forked()) return;
            const without_gil released;
            delete owned;
          }};
}

}  // namespace troupe::python
