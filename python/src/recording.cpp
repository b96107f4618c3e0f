#include "bindings.hpp"
#include "dag/jobs/job_drawing.hpp"
#include "drawings.hpp"
#include "invoker.hpp"
#include "troupe/detail/job.hpp"
#include "troupe/job_graph.hpp"
#include "troupe/metrics.hpp"
#include "troupe/trace_span.hpp"
#include "values.hpp"

namespace troupe::python {
namespace {

using namespace detail;

struct open_span {
  explicit open_span(std::string name) : span{std::make_unique<trace_span>(std::move(name))} {}
  void end() { span.reset(); }

  std::unique_ptr<trace_span> span;
};

struct series_handle {
  series_handle(std::string_view kind, std::string_view name, nb::handle about,
                const std::vector<double>& bounds)
      : found{&find_series(kind == "counter" ? metric_kind::counter
                           : kind == "gauge" ? metric_kind::gauge
                                             : metric_kind::histogram,
                           name, from_python<metrics::description>(about), bounds)} {}
  series* found;
};

std::string python_stacks() {
  const gil_lock gil;
  try {
    return nb::cast<std::string>(imported("troupe._spans", "all_stacks")());
  } catch (const nb::python_error& thrown) {
    return thrown.what();
  }
}

}  // namespace

void bind_recording(nb::module_& core) {
  set_stack_reader(python_stacks);
  core.def("source_line", [] { return site_here().text(); });
  core.def("import_module", [](const char* name) {
    const import_timer timed;
    return imported("importlib", "import_module")(name);
  });
  nb::class_<job_graph> graphs{core, "JobGraph"};
  graphs.def(nb::init<>(), uses_cluster{}).def("profile", &job_graph::profile, releases_gil{});
  bind_drawing(graphs, [](const job_graph& self) -> const job_calls& { return self.calls(); });
  nb::class_<open_span>(core, "Span").def(nb::init<std::string>()).def("end", &open_span::end);
  nb::class_<series_handle>(core, "Series")
      .def(nb::init<std::string_view, std::string_view, nb::handle, const std::vector<double>&>())
      .def("update", [](const series_handle& self, double amount) {
        if (!is_forked()) update(*self.found, amount);
      });
}

}  // namespace troupe::python
