#include "bindings.hpp"
#include "calls.hpp"
#include "troupe/detail/job.hpp"
#include "troupe/serve.hpp"

namespace troupe::python {
namespace {

using namespace detail;

/// A route takes and gives JSON of any shape, or else is raw and speaks ASGI.
struct python_route {
  dag::bound_route bound() const {
    route_signature signature{.path = path, .input_names = input_names};
    const auto add = [&](shape_kind kind, std::vector<shape_index> parts = {}) {
      signature.shapes.push_back({kind, std::move(parts)});
      return static_cast<shape_index>(signature.shapes.size() - 1);
    };
    const shape_index any = add(shape_kind::any);
    signature.inputs.assign(inputs, is_raw ? add(shape_kind::exchange) : any);
    signature.result = is_raw        ? add(shape_kind::exchange)
                       : streams     ? add(shape_kind::stream, {any})
                       : has_outputs ? add(shape_kind::list, {any})
                                     : any;
    return {inside_of(root), std::move(signature)};
  }

  std::string path;
  any_node root;
  std::size_t inputs = 0;
  std::vector<std::string> input_names;
  bool is_raw = false;
  bool streams = false;
  bool has_outputs = false;
};

application serve_routes(const std::vector<python_route>& routes, nb::handle options) {
  require_cluster();
  const auto chosen = from_python<serve_options>(options);
  std::vector<dag::bound_route> bound(routes.size());
  std::ranges::transform(routes, bound.begin(), &python_route::bound);
  const without_gil released;
  return dag::serve_bound(std::move(bound), chosen);
}

}  // namespace

void bind_serving(nb::module_& core) {
  using namespace nb::literals;
  nb::class_<python_route>(core, "Route")
      .def(nb::init<std::string, any_node, std::size_t, std::vector<std::string>, bool, bool, bool>(),
           "path"_a, "root"_a, "inputs"_a, "input_names"_a, "is_raw"_a, "streams"_a, "has_outputs"_a);
  nb::class_<application>(core, "Application")
      .def("urls", [](const application& self) { return self.urls(); })
      .def("wait", &application::wait, uses_cluster{});
  core.def("serve", &serve_routes);
  core.def("this_application", &this_application, uses_cluster{});
  core.def("rollback", &rollback, uses_cluster{});
  core.def("undeploy", &undeploy, uses_cluster{});
  core.def(
      "find_deployment",
      [](const std::string& served, const std::string& name) {
        return actor_reference{find_deployment_named(served, name, {})};
      },
      uses_cluster{});
  core.def("scale", [](const actor_reference& deployment, nb::handle changes) {
    require_cluster();
    const auto chosen = from_python<scaling>(changes);
    const without_gil released;
    scale(any_handle{deployment.held}, chosen);
  });
  core.def(
      "reconfigure",
      [](const actor_reference& deployment, nb::handle configuration) {
        require_cluster();
        argument given{to_value(configuration, [] { return std::string{"the configuration"}; })};
        const without_gil released;
        reconfigure_deployment(deployment.held, std::move(given));
      },
      "deployment"_a, "configuration"_a.none());
}

}  // namespace troupe::python
