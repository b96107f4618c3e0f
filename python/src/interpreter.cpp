#include "interpreter.hpp"

#include <cxxabi.h>
#include <pthread.h>
#include <unistd.h>

#include "troupe/detail/call.hpp"
#include "troupe/detail/job.hpp"
#include "troupe/errors.hpp"

namespace troupe::python {
namespace {

bool had_cluster_at_fork = false;
bool is_forked_from_cluster = false;

[[maybe_unused]] const int watches_forks =
    pthread_atfork([] { had_cluster_at_fork = is_forked_from_cluster || detail::session_id() != 0; }, nullptr,
                   [] { is_forked_from_cluster = had_cluster_at_fork; });

void run_signal_handlers() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw raised_in_python{nb::python_error{}};
}

bool is_main_thread() {
  thread_local const bool is_main = gettid() == getpid();
  return is_main;
}

}  // namespace

without_gil::without_gil() : state_{PyEval_SaveThread()} {
  if (is_main_thread()) detail::set_interruption_check(&run_signal_handlers);
}

without_gil::~without_gil() {
  // Python ends a daemon thread here by unwinding it, which no destructor survives.
  try {
    PyEval_RestoreThread(state_);
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

bool is_forked() {
  return is_forked_from_cluster;
}

void require_cluster() {
  if (is_forked_from_cluster) {
    throw input_error{
        "this process was forked from one that uses troupe, and cannot share its link to the cluster: use a "
        "task, or multiprocessing's 'spawn' method"};
  }
  if (detail::session_id() == 0) imported("troupe._cluster", "init_implicitly")();
}

nb::handle imported(const char* module, const char* name) {
  return nb::object{nb::module_::import_(module).attr(name)}.release();
}

shared_object share(nb::object held) {
  return {held.release().ptr(), [](PyObject* owned) {
            if (!Py_IsInitialized()) return;
            const nb::gil_scoped_acquire gil;
            Py_DECREF(owned);
          }};
}

}  // namespace troupe::python
