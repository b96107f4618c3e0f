#include "actors/messages/actors.hpp"
#include "bindings.hpp"
#include "calls.hpp"
#include "core/objects/future_state.hpp"
#include "core/objects/stale_reference.hpp"
#include "troupe/detail/actor.hpp"
#include "troupe/detail/job.hpp"
#include "troupe/ref.hpp"
#include "values.hpp"
#include "worker/service_client.hpp"

namespace troupe::python {
namespace {

using namespace detail;

using seconds = std::optional<double>;

timeout timeout_of(seconds limit) {
  if (limit && !(*limit >= 0)) throw input_error{fmt::format("a timeout must be 0 or more, not {}", *limit)};
  return limit ? to_timeout(std::chrono::duration<double>{*limit}) : timeout{};
}

/// `require_cluster` would start a new cluster, to which no ref could belong.
void refuse_stale_refs() {
  refuse_if_forked();
  if (session_id() == 0) throw_stale_reference();
}

void require_cluster_of_refs() {
  refuse_stale_refs();
  require_cluster();
}

nb::object get(const object_ref& wanted, seconds limit) {
  const timeout allowed = timeout_of(limit);
  if (has_value(wanted.held) && !wanted.held->result.content.blob) return from_value(get_value(wanted.held));
  require_cluster_of_refs();
  return from_value([&] {
    const without_gil released;
    return get_value(wanted.held, allowed);
  }());
}

void require_cluster_for(const std::vector<object_ref>& refs) {
  if (!refs.empty()) refuse_stale_refs();
  require_cluster();
}

/// None if an item is not a ref. No other thread may have the list, which is read without the GIL.
std::optional<std::vector<std::size_t>> wait(const nb::list& refs, std::size_t count, seconds limit) {
  const std::span<PyObject*> items{PySequence_Fast_ITEMS(refs.ptr()), refs.size()};
  const auto is_ref = [type = nb::type<object_ref>().ptr()](PyObject* each) {
    return reinterpret_cast<PyObject*>(Py_TYPE(each)) == type;
  };
  if (!std::ranges::all_of(items, is_ref)) return std::nullopt;
  static std::uint64_t waits = 0;
  ++waits;
  for (PyObject* const each : items) {
    if (object_ref& given = *nb::inst_ptr<object_ref>(each); std::exchange(given.latest_wait, waits) == waits)
      throw input_error{fmt::format("wait takes each ref once, but was given {} twice", id_of(given.held))};
  }
  require_cluster_of_refs();
  const timeout allowed = timeout_of(limit);
  const without_gil released;
  return wait_for(
      items.size(),
      [&](std::size_t index) -> const object& { return nb::inst_ptr<object_ref>(items[index])->held; }, count,
      allowed);
}

nb::list get_all(const std::vector<object_ref>& refs, seconds limit) {
  const timeout allowed = timeout_of(limit);
  if (!std::ranges::all_of(refs, has_value, &object_ref::held)) {
    require_cluster_for(refs);
    const without_gil released;
    await_values(
        refs.size(), [&](std::size_t index) -> const object& { return refs[index].held; }, allowed);
  }
  nb::list values;
  for (const object_ref& each : refs) values.append(get(each, {}));
  return values;
}

object_ref put(nb::handle item) {
  require_cluster();
  value encoded = to_value(item, [] { return std::string{"the value given to put"}; });
  return {put_value(std::move(encoded), site_here())};
}

void on_ready(const object_ref& wanted, nb::object callback) {
  require_cluster_of_refs();
  when_ready(wanted.held, [callback = share(std::move(callback))] {
    const gil_lock gil;
    try {
      shielded_function{callback.get()}();
    } catch (nb::python_error& thrown) {
      thrown.discard_as_unraisable(nb::handle{callback.get()});
    }
  });
  read_in_background();
}

std::optional<object_ref> next_item(item_reader& self, seconds limit) {
  require_cluster_of_refs();
  item_stream& items = self.unless_busy();
  const auto done = [](item_reader* reader) { reader->is_busy = false; };
  const std::unique_ptr<item_reader, decltype(done)> however_it_ends{&self, done};
  self.is_busy = true;
  const without_gil released;
  object item = items.next(timeout_of(limit));
  return item ? std::optional{object_ref{std::move(item)}} : std::nullopt;
}

/// Refs and actor references compare by their target, and leave a process only inside a value.
template <class Reference>
nb::class_<Reference> bind_reference(nb::module_& core, const char* name) {
  // Refs are made and dropped by the thousand, so freed instances are used again.
  return nb::class_<Reference>(core, name, nb::is_generic{}, nb::is_final{}, nb::pooled(1 << 14))
      .def("hex", [](const Reference& self) { return id_of(self.held); })
      .def("__repr__",
           [name](const Reference& self) { return fmt::format("{}({})", name, id_of(self.held)); })
      .def(
          "__eq__", [](const Reference& a, const Reference& b) { return a.held == b.held; },
          nb::is_operator{})
      .def("__hash__", [](const Reference& self) { return std::hash<object_id>{}(self.held->id); })
      .def("__copy__", [](nb::object self) { return self; })
      .def("__deepcopy__", [](nb::object self, nb::handle) { return self; })
      .def("__reduce__",
           [](nb::handle self) { return imported("troupe._pickling", "reduce_reference")(self); });
}

}  // namespace

void bind_refs(nb::module_& core) {
  using namespace nb::literals;
  bind_reference<actor_reference>(core, "ActorReference")
      .def(
          "kill", [](const actor_reference& self) { kill_actor(self.held); }, uses_cluster{})
      .def(
          "kill_worker",
          [](const actor_reference& self) {
            current_process()->ask<std::monostate>(manager_of(self.held->id),
                                                   worker_of_actor_killed{.id = self.held->id});
          },
          uses_cluster{})
      .def_prop_ro("is_deployment", [](const actor_reference& self) { return is_deployment(self.held); });
  bind_reference<object_ref>(core, "ObjectRef")
      .def("result", &get, "timeout_s"_a = nb::none())
      .def(
          "cancel",
          [](const object_ref& self, bool force, bool recursive) {
            cancel_call(self.held, {force ? stopping::at_once : stopping::by_signal, !recursive});
          },
          "force"_a = false, "recursive"_a = true, uses_cluster{})
      .def("done", [](const object_ref& self) { return self.held->is_resolved(); })
      .def("task_id", [](nb::object self) { return self; })  // A call has the id of its result.
      .def("_on_ready", &on_ready)
      .def("future", [](nb::handle self) { return imported("troupe._futures", "future_of")(self); })
      .def("as_future", [](nb::handle self) { return imported("asyncio", "ensure_future")(self); })
      .def("__await__", [](nb::handle self) {
        return call_method(imported("troupe._futures", "awaited")(self), "__await__");
      });
  core.def("put", &put, "value"_a.none());
  core.def("get_all", &get_all, "refs"_a, "timeout"_a.none());
  core.def("wait", &wait, "refs"_a, "count"_a, "timeout"_a.none());

  nb::class_<item_reader>(core, "ItemStream")
      .def("next", &next_item, "timeout"_a = nb::none())
      .def("upcoming", [](const item_reader& self) { return object_ref{self.unless_busy().upcoming()}; })
      .def("completion", [](const item_reader& self) { return object_ref{self.items->completion()}; })
      .def("cancel", [](const item_reader& self) { self.items->cancel(); });
}

}  // namespace troupe::python
