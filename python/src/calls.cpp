#include "calls.hpp"

#include "actors/messages/exchanges.hpp"
#include "bindings.hpp"
#include "invoker.hpp"

namespace troupe::python {
namespace {

using namespace detail;

std::vector<argument> arguments_of(function_id id, const nb::tuple& args, const nb::dict& kwargs,
                                   const std::optional<value>& context, nb::handle function) {
  require_cluster();
  std::vector<argument> all;
  all.reserve(args.size() + kwargs.size() + 2);
  for (const nb::handle each : args)
    all.push_back(argument_for(each, all.size(), id, large_values::to_store));
  if (!kwargs.empty()) {
    for (const auto& [name, each] : kwargs)
      all.push_back(argument_for(each, all.size(), id, large_values::to_store));
    all.push_back({encode_keywords(kwargs)});
  }
  if (context) all.push_back({*context});
  if (function) all.push_back({nb::cast<code&>(function).shared()});
  return all;
}

call_pattern task_pattern(nb::handle function, nb::handle options) {
  const auto chosen = from_python<task_options>(options);
  return {make_task_call(nb::cast<code&>(function).id(), chosen, {}), chosen.stream_buffer,
          nb::borrow(function)};
}

call_pattern method_pattern(const actor_reference& actor, std::string_view name, nb::handle options,
                            bool is_batched) {
  const auto chosen = from_python<method_options>(options);
  return {make_method_call(function_called(name, is_batched), actor.held, chosen, {}), chosen.stream_buffer};
}

void configure(call_pattern& self, nb::handle context, std::uint32_t calls_max, bool retries_exceptions,
               std::string_view model) {
  if (!context.is_none()) self.context = encode_context(context);
  self.what.needs.calls_max = calls_max;
  self.what.tries.retry_exceptions |= retries_exceptions;
  self.what.affinity = affinity_of(model);
}

std::vector<object_ref> submit_parts(const call_pattern& self, const nb::tuple& args, const nb::dict& kwargs,
                                     std::uint32_t count) {
  const std::vector<object> parts = submit_split(self.with(args, kwargs), count);
  std::vector<object_ref> refs(parts.size());
  std::ranges::transform(parts, refs.begin(), [](const object& each) { return child_ref(each); });
  return refs;
}

actor_pattern pattern_of_actor(nb::handle constructor, std::string label, std::string traits,
                               nb::handle options) {
  actor_pattern made{
      make_actor_spec(std::move(label), from_python<actor_options>(options), &saving_by_name()),
      nb::borrow(constructor)};
  made.spec.traits = std::move(traits);
  made.spec.needs.is_pooled = true;  // As in Ray, an actor that reserves no CPU gets one thread.
  made.spec.site = site_here();
  return made;
}

actor_pattern pattern_of_deployment(nb::handle constructor, const std::string& label, nb::handle options,
                                    bool checks_health, bool reconfigures) {
  actor_pattern made{make_deployment_spec(label, from_python<deployment_options>(options),
                                          checks_health ? std::optional{check_health_id} : std::nullopt,
                                          reconfigures ? std::optional{reconfigure_id} : std::nullopt),
                     constructor.is_none() ? nb::object{} : nb::borrow(constructor)};
  made.spec.needs.is_pooled = true;
  made.spec.site = site_here();
  return made;
}

actor_reference start(const actor_pattern& self, const nb::tuple& args, const nb::dict& kwargs,
                      nb::handle context) {
  actor_spec spec = self.spec;
  spec.constructor = nb::cast<code&>(self.constructor).id();
  spec.arguments = arguments_of(*spec.constructor, args, kwargs, encode_context(context), self.constructor);
  const without_gil released;
  return {start_actor(std::move(spec))};
}

nb::tuple find_actor(const std::string& name, const std::string& name_space) {
  require_cluster();
  const found_actor found = [&] {
    const without_gil released;
    return look_up_actor(name, name_space);
  }();
  return nb::make_tuple(actor_reference{found.held}, found.label, found.traits);
}

}  // namespace

argument argument_for(nb::handle given, std::size_t position, function_id function, large_values placement) {
  if (nb::isinstance<object_ref>(given)) return {.awaited = nb::inst_ptr<object_ref>(given)->held};
  const auto role = [&] {
    return fmt::format("argument {} of {}", position + 1, function_of(function).name);
  };
  return {to_value(given, role, placement)};
}

call call_pattern::with(const nb::tuple& args, const nb::dict& kwargs, call_site site) const {
  if (check && (!kwargs.empty() || checked_count != args.size())) {
    if (!nb::steal(PyObject_Call(check.ptr(), args.ptr(), kwargs.ptr()))) throw nb::python_error{};
    if (kwargs.empty()) checked_count = args.size();
  }
  call made = what;
  made.site = site;
  made.arguments = arguments_of(what.function, args, kwargs, context, function);
  return made;
}

item_stream& item_reader::unless_busy() const {
  if (is_busy) throw nb::value_error("another thread is reading this generator");
  return *items;
}

void bind_calls(nb::module_& core) {
  using namespace nb::literals;
  using pattern = const call_pattern&;
  nb::class_<call_pattern>(core, "CallPattern")
      .def_static("task", &task_pattern)
      .def_static("method", &method_pattern)
      .def("configure", &configure, "context"_a.none(), "calls_max"_a = 0, "retries_exceptions"_a = false,
           "model"_a = "")
      .def("check_with", [](call_pattern& self, nb::object check) { self.check = std::move(check); })
      .def("submit", [](pattern self, const nb::tuple& args,
                        const nb::dict& kwargs) { return child_ref(submit(self.with(args, kwargs))); })
      .def("remote",
           [](pattern self, const nb::args& args, const nb::kwargs& kwargs) {
             return child_ref(submit(self.with(args, kwargs, site_here(true))));
           })
      .def("submit_parts", &submit_parts)
      .def("stream", [](pattern self, const nb::tuple& args, const nb::dict& kwargs) {
        return item_reader{dropped_without_gil(item_stream{self.with(args, kwargs), self.stream_buffer})};
      });
  nb::class_<actor_pattern>(core, "ActorPattern")
      .def_static("actor", &pattern_of_actor)
      .def_static("deployment", &pattern_of_deployment, "constructor"_a.none(), "label"_a, "options"_a,
                  "checks_health"_a, "reconfigures"_a)
      .def("start", &start);
  core.def("find_actor", &find_actor);
}

}  // namespace troupe::python
