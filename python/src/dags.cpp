#include <nanobind/stl/pair.h>

#include "bindings.hpp"
#include "calls.hpp"
#include "drawings.hpp"
#include "troupe/continuation.hpp"
#include "troupe/drawing.hpp"

namespace troupe::python {
namespace {

using namespace detail;
using namespace detail::dag;

struct written_call {
  binding to(function_id id, nb::handle function) const {
    binding made{id, source};
    const auto add = [&](nb::handle given, std::string_view label) {
      if (nb::isinstance<any_node>(given)) {
        made.add(inside_of(nb::cast<any_node&>(given)), label);
      } else {
        made.add(argument_for(given, made.arguments.size(), id, large_values::on_heap), label);
      }
    };
    for (const nb::handle each : args) add(each, {});
    for (const auto& [name, each] : kwargs) add(each, nb::cast<std::string>(name));
    if (!kwargs.empty()) made.unseen.push_back(encode_keywords(kwargs));
    if (context) made.unseen.push_back(*context);
    if (function && !function.is_none()) made.unseen.push_back(nb::cast<code&>(function).on_heap());
    return made;
  }
  binding to(nb::handle function) const { return to(nb::cast<code&>(function).id(), function); }

  nb::tuple args;
  nb::dict kwargs;
  std::string source;
  std::optional<value> context{};
};

any_node bind_instance(const written_call& written, const actor_pattern& pattern) {
  const vertex_kind kind = pattern.spec.deployment ? vertex_kind::deployment : vertex_kind::actor;
  return any_node{bind_with_actor(written.to(pattern.constructor), kind, pattern.spec)};
}

any_node bind_call_on(const written_call& written, nb::handle target, std::string_view name,
                      nb::handle options, nb::handle function) {
  binding made = written.to(function_called(name), function);
  const auto chosen = from_python<method_options>(options);
  return any_node{nb::isinstance<any_node>(target)
                      ? bind_method(std::move(made), inside_of(nb::cast<any_node&>(target)), chosen)
                      : bind_method(std::move(made), nb::cast<actor_reference&>(target).held, chosen)};
}

void bind_binding(nb::module_& core) {
  using namespace nb::literals;
  using written = const written_call&;
  nb::class_<written_call>(core, "Binding")
      .def(nb::init<nb::tuple, nb::dict, std::string>())
      .def("carry", [](written_call& self, nb::handle context) { self.context = encode_context(context); })
      .def("task",
           [](written self, nb::handle function, nb::handle options) {
             // Nothing tells how much a Python function returns.
             return any_node{bind_task(self.to(function), from_python<task_options>(options), true)};
           })
      .def("instance", &bind_instance)
      .def("deployed_function",
           [](written self, nb::handle function, const actor_pattern& replicas) {
             return any_node{
                 bind_with_actor(self.to(function), vertex_kind::deployed_function, replicas.spec)};
           })
      .def("method", &bind_call_on, "target"_a, "name"_a, "options"_a, "code"_a = nb::none());
}

std::vector<given_input> inputs_of(const nb::list& inputs) {
  require_cluster();
  std::vector<given_input> given;
  given.reserve(inputs.size());
  for (const nb::handle each : inputs) {
    if (nb::isinstance<object_ref>(each)) {
      given.push_back(give(ref<void>{nb::inst_ptr<object_ref>(each)->held}));
    } else {
      given.push_back({.encoded = to_value(each, [] { return std::string{"an input of the DAG"}; })});
    }
  }
  return given;
}

template <class Root>
nb::list run(const Root& root, const nb::list& inputs) {
  const std::vector<given_input> given = inputs_of(inputs);
  const std::vector<object> outputs = [&] {
    const without_gil released;
    return execute(root, given);
  }();
  nb::list refs;
  for (const object& each : outputs) refs.append(object_ref{each});
  return refs;
}

void bind_nodes(nb::module_& core) {
  using names = std::vector<std::string>;
  nb::class_<any_node> nodes{core, "Node"};
  nodes.def_static("inputs", [] { return any_node{declare_open_inputs()}; })
      .def("item",
           [](const any_node& whole, std::uint32_t position, std::string name) {
             return any_node{bind_input(inside_of(whole), position, std::move(name))};
           })
      .def_static("outputs",
                  [](const std::vector<any_node>& results) {
                    std::vector<bound_ptr> sources(results.size());
                    std::ranges::transform(results, sources.begin(), inside_of<const any_node&>);
                    return any_node{bind_outputs(sources)};
                  })
      .def_static(
          "constant",
          [](nb::handle item, std::string source) {
            const auto role = [] { return std::string{"a constant of the DAG"}; };
            return any_node{bind_constant({to_value(item, role, large_values::on_heap)}, std::move(source))};
          },
          nb::arg("value").none(), nb::arg("source"))
      .def("after", [](const any_node& self,
                       const any_node& earlier) { order_after(inside_of(self), inside_of(earlier)); })
      .def("set_previous_calls",
           [](const any_node& self, const std::vector<std::pair<any_node, any_node>>& given) {
             std::vector<std::pair<bound_ptr, bound_ptr>> pairs;
             pairs.reserve(given.size());
             for (const auto& [later, earlier] : given)
               pairs.emplace_back(inside_of(later), inside_of(earlier));
             set_previous_calls(inside_of(self), pairs);
           })
      .def("rename", [](const any_node& self, std::string_view name) { rename(inside_of(self), name); })
      .def("execute",
           [](const any_node& self, const nb::list& inputs) { return run(*inside_of(self), inputs); })
      .def(
          "optimize",
          [](const any_node& self, names disable) {
            return any_plan{dag::optimize(*inside_of(self), {std::move(disable)})};
          },
          releases_gil{})
      .def(
          "compile",
          [](const any_node& self, int max_in_flight, names disable) {
            return any_plan{dag::compile(*inside_of(self), {max_in_flight, std::move(disable)})};
          },
          uses_cluster{});
  bind_drawing(nodes, [](const any_node& self) -> const bound& { return *inside_of(self); });
}

void bind_continuations(nb::module_& core) {
  nb::class_<any_continuation>(core, "Continuation")
      .def("__init__", [](any_continuation* self,
                          const any_node& root) { new (self) any_continuation{.root = inside_of(root)}; })
      .def("__init__",
           [](any_continuation* self, const object_ref& awaited) {
             new (self) any_continuation{.awaited = awaited.held};
           })
      .def("__reduce__", [](const any_continuation&) {
        throw nb::type_error(
            "a continuation must be the whole result of a task, or of a method that is not async");
      });
}

void bind_plans(nb::module_& core) {
  nb::class_<any_plan> plans{core, "Plan"};
  plans
      .def("execute",
           [](const any_plan& self, const nb::list& inputs) { return run(inside_of(self), inputs); })
      .def("report", [](const any_plan& self) { return report_of(self.report()); })
      .def("check", [](const any_plan& self, const nb::list& inputs) {
        const std::vector<given_input> given = inputs_of(inputs);
        return report_of([&] {
          const without_gil released;
          return check(inside_of(self), given);
        }());
      });
  bind_drawing(plans, [](const any_plan& self) -> const program& { return inside_of(self); });

  using scope = std::optional<optimize_scope>;
  struct open_scope {
    scope held;
  };
  nb::class_<open_scope>(core, "OptimizeScope")
      .def(nb::init<>())
      .def("enter",
           [](open_scope& self, std::vector<std::string> disable) {
             self.held.emplace(optimize_options{std::move(disable)});
           })
      .def("exit", [](open_scope& self) { self.held.reset(); });
}

}  // namespace

void bind_dags(nb::module_& core) {
  bind_nodes(core);
  bind_binding(core);
  bind_continuations(core);
  bind_plans(core);
}

}  // namespace troupe::python
