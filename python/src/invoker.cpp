#include "invoker.hpp"

#include <sys/eventfd.h>

#include "base/values/placeholder.hpp"
#include "bindings.hpp"
#include "errors.hpp"
#include "troupe/continuation.hpp"
#include "worker/own_call.hpp"

namespace troupe::python {
namespace {

using namespace detail;

struct loop_reply {
  void finish(nb::handle result) {
    reply->finish([&] {
      try {
        return to_value(result, [&] { return "the result of " + name; });
      } catch (const nb::python_error& thrown) {
        throw_as_failure(thrown.value(), name);
      }
    });
  }
  void fail(nb::handle exception) {
    reply->finish([&]() -> value { throw_as_failure(exception, name); });
  }

  std::shared_ptr<late_reply> reply;
  std::string name;
};

/// On the event loop's thread, the context variable that holds each coroutine's reply.
thread_local PyObject* reply_variable = nullptr;

/// The method on this thread has called `exit_actor`, which holds even if it catches the exception.
thread_local bool is_exiting = false;

class python_call {
public:
  python_call(const invocation& call, std::string_view name) : call_{call}, name_{name} {}

  value run(std::span<const value> arguments) {
    is_exiting = false;  // A generator's exit has left it set, and a shared worker goes on.
    try {
      read(arguments);
      if (is_constructor()) return construct(), value{};
      if (is_async_ && call_.later && !call_.items) return postpone(), value{};
      const nb::object result =
          is_async_ ? on_loop("run")(callable_, args_, keywords_or_none()) : call_here();
      return call_.items ? yield_each(result) : encode_result(result);
    } catch (const nb::python_error& thrown) {
      throw_as_failure(thrown.value(), name_);
    }
  }

private:
  static shielded_function on_loop(const char* name) { return imported("troupe._event_loop", name); }
  bool is_constructor() const {
    return trailer_.function && trailer_.function->role == code_role::constructor;
  }
  nb::object keywords_or_none() const { return trailer_.keywords ? trailer_.keywords : nb::none(); }

  /// From the last to the first, so that an argument that fails to load can be blamed on its function.
  void read(std::span<const value> arguments) {
    for (auto each = arguments.rbegin(); each != arguments.rend(); ++each) {
      decode_as_written(*each, [&](const reader& in) {
        if (name_.empty() && !in.description().empty()) name_ = in.description();
        if (!trailer_.take(in, *each)) args_.append(read_object(in));
      });
    }
    const auto* const actor = static_cast<const instance*>(call_.instance.get());
    const loaded_code* const function = trailer_.function.get();
    const bool needs_actor = !function || function->role == code_role::on_instance;
    if (needs_actor && !actor)
      throw input_error{fmt::format("{} was called on something that has no methods", name_)};
    if (needs_actor && function) args_.append(nb::handle{actor->self.get()});
    args_.reverse();
    is_async_ = needs_actor ? actor->is_async : function->is_async;
    callable_ = function ? function->callable : method_of(actor->self.get());
    if (trailer_.context) callable_ = imported("troupe._context", "prepared")(trailer_.context, callable_);
  }

  nb::object method_of(nb::handle self) const {
    const nb::object name = nb::cast(std::string_view{name_}.substr(name_.find_last_of(".:") + 1));
    nb::object found = nb::getattr(self, name);
    // As in Ray, an attribute that holds data does not hide the method of its name.
    if (PyCallable_Check(found.ptr()) || !nb::hasattr(self.type(), name)) return found;
    return nb::steal(PyMethod_New(nb::getattr(self.type(), name).ptr(), self.ptr()));
  }

  nb::object call_here() const {
    const std::size_t keywords = trailer_.keywords ? nb::len(trailer_.keywords) : 0;
    PyObject* const result = PyObject_Vectorcall(callable_.ptr(), PySequence_Fast_ITEMS(args_.ptr()),
                                                 args_.size() - keywords, trailer_.keywords.ptr());
    nb::object owned = nb::steal(result);
    if (std::exchange(is_exiting, false) && owned) PyErr_SetNone(PyExc_SystemExit);
    if (PyErr_Occurred()) throw nb::python_error{};
    return owned;
  }

  void construct() const {
    const nb::object self = is_async_ ? on_loop("run")(callable_, args_, keywords_or_none()) : call_here();
    imported("troupe._shutdown", "note_actor")(self, is_async_ ? nb::borrow(on_loop("run")) : nb::none());
    call_.instance = std::make_shared<instance>(share(self), is_async_);
    if (is_async_ && call_.later)
      *call_.later = [](const std::shared_ptr<late_reply>& reply) { reply->finish([] { return value{}; }); };
  }

  void postpone() const {
    static shielded_function start;
    static int alarm = -1;
    if (!start) {
      alarm = nb::cast<int>(on_loop("alarm")());
      start = on_loop("start");
    }
    *call_.later = [work = share(nb::make_tuple(callable_, args_, keywords_or_none())),
                    name = name_](std::shared_ptr<late_reply> reply) mutable {
      const bool is_asleep = [&] {
        const worker_gil_lock gil;
        return start(nb::handle{std::exchange(work, {}).get()}, loop_reply{std::move(reply), std::move(name)})
            .is(nb::handle{Py_True});
      }();
      // Only now, or the loop would wake to wait for the GIL.
      if (is_asleep) eventfd_write(alarm, 1);
    };
  }

  value encode_result(nb::handle result) const {
    if (nb::isinstance<dag::any_continuation>(result)) {
      const auto& returned = *nb::inst_ptr<dag::any_continuation>(result);
      const without_gil released;
      return returned.returned_by(call_);
    }
    if (PyGen_Check(result.ptr())) {
      throw input_error{
          fmt::format("{} is a generator: call it with options(num_returns='streaming'), or through a "
                      "deployment's handle "
                      "with options(stream=True)",
                      name_)};
    }
    return to_value(result, [&] { return fmt::format("the result of {}", name_); });
  }

  value yield_each(nb::handle items) const {
    if (nb::isinstance<dag::any_continuation>(items))
      throw input_error{fmt::format("{} returns a continuation, so it has one result", name_)};
    if (const Py_ssize_t count = PyObject_Size(items.ptr()); count >= 0) {
      call_.items->check_count(static_cast<std::size_t>(count));
    } else {
      PyErr_Clear();
    }
    for (const nb::handle item : items) {
      value encoded = to_value(item, [&] { return fmt::format("an item from {}", name_); });
      const without_gil released;
      call_.items->yield([&] { return encoded; });
    }
    return {};
  }

  const invocation& call_;
  std::string name_;
  call_trailer trailer_;
  nb::object callable_;
  nb::list args_;
  bool is_async_ = false;
};

value save_or_restore(const invocation& call) {
  const worker_gil_lock gil;
  const nb::handle self{static_cast<const instance*>(call.instance.get())->self.get()};
  try {
    if (call.name == restore_name)
      return imported("troupe._durable", "restore")(self, from_value(call.arguments.front())), value{};
    static shielded_function state_of;
    if (!state_of) state_of = imported("troupe._durable", "state_of");
    return to_value(
        state_of(self), [] { return std::string{"the actor"}; }, large_values::on_heap);
  } catch (const nb::python_error& thrown) {
    throw_as_failure(thrown.value(), std::string{call.name});
  }
}

value invoke_as(const invocation& call, std::string_view name) {
  if (name == save_name || name == restore_name) return save_or_restore(call);
  std::vector<value> arguments(call.arguments.size());
  std::ranges::transform(call.arguments, arguments.begin(), opened);
  const worker_gil_lock gil;
  return python_call{call, name}.run(arguments);
}

}  // namespace

instance::~instance() {
  const gil_lock gil;
  const nb::handle actor{self.get()};
  try {
    imported("troupe._shutdown", "shut_down")(actor);
  } catch (nb::python_error& thrown) {
    thrown.discard_as_unraisable(actor);
  }
}

worker_gil_lock::worker_gil_lock() {
  // Never released, so that this thread's state outlives `held_`.
  [[maybe_unused]] thread_local const PyGILState_STATE kept = PyGILState_Ensure();
}

object_ref child_ref(object result) {
  if (PyObject* found = nullptr; reply_variable && PyContextVar_Get(reply_variable, nullptr, &found) == 0) {
    if (const nb::object reply = nb::steal(found); !reply.is_none())
      nb::inst_ptr<loop_reply>(reply)->reply->adopt(result);
  }
  return {std::move(result)};
}

const durable_spec& saving_by_name() {
  static const durable_spec functions{function_called(save_name), function_called(restore_name)};
  return functions;
}

const function_id check_health_id =
    register_function("check_health", [](const invocation& call) { return invoke_as(call, "check_health"); });
const function_id reconfigure_id =
    register_function("reconfigure", [](const invocation& call) { return invoke_as(call, "reconfigure"); });

void bind_invoker(nb::module_& core) {
  set_interpreter([](const invocation& call) { return invoke_as(call, call.name); });
  core.def("use_replies_in", [](nb::object variable) { reply_variable = variable.release().ptr(); });
  core.def("exit_after_this_call", [] { is_exiting = true; });
  core.def("interrupt_tasks_with", &interrupt_tasks_with);
  core.def("begin_winding_up", &begin_winding_up);
  nb::class_<loop_reply>(core, "Reply")
      .def("id", [](const loop_reply& self) { return self.reply->id(); })
      .def_ro("name", &loop_reply::name)
      .def("finish", &loop_reply::finish, nb::arg("result").none())
      .def("fail", &loop_reply::fail)
      .def("set_waiting",
           [](const loop_reply& self, bool is_waiting) { self.reply->set_waiting(is_waiting); })
      .def("is_cancelled", [](const loop_reply& self) { return self.reply->is_cancelled(); });
}

}  // namespace troupe::python
