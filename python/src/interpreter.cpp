#include "interpreter.hpp"

#include <unistd.h>

#include <exception>

#include "troupe/detail/call.hpp"
#include "troupe/detail/job.hpp"
#include "troupe/errors.hpp"

namespace troupe::python {
namespace {

void run_signal_handlers() {
  const gil_lock gil;
  if (PyErr_CheckSignals() != 0) throw raised_in_python{nb::python_error{}};
}

bool is_main_thread() {
  thread_local const bool is_main = gettid() == getpid();
  return is_main;
}

}  // namespace

// Uses a destructor, since a `catch` cannot take a forced unwind inside another handler. Not inlined, since a
// `noexcept` caller need not run destructors.
[[gnu::noinline]] void shield(detail::function_ref<void()> takes_gil) {
  struct sleeper {
    ~sleeper() {
      while (!has_returned && std::uncaught_exceptions() == exceptions_before) pause();
    }
    int exceptions_before = std::uncaught_exceptions();
    bool has_returned = false;
  } unless_left_in_order;
  takes_gil();
  unless_left_in_order.has_returned = true;
}

without_gil::without_gil() : state_{PyEval_SaveThread()} {
  if (is_main_thread()) detail::set_interruption_check(&run_signal_handlers);
}

without_gil::~without_gil() {
  shield([this] { PyEval_RestoreThread(state_); });
}

void require_cluster() {
  detail::refuse_if_forked();
  if (detail::session_id() == 0) imported("troupe._cluster", "init_implicitly")();
}

shielded_function imported(const char* module, const char* name) {
  const import_timer timed;
  nb::object found;
  shield([&] { found = nb::module_::import_(module).attr(name); });
  return shielded_function{found.release()};
}

shared_object share(nb::object held) {
  return {held.release().ptr(), [](PyObject* owned) {
            if (!Py_IsInitialized()) return;
            const gil_lock gil;
            shield([owned] { Py_DECREF(owned); });
          }};
}

}  // namespace troupe::python
