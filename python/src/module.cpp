#include "base/version.hpp"
#include "bindings.hpp"

NB_MODULE(_core, core) {  // NOLINT(performance-unnecessary-value-param)
  using namespace troupe::python;
  // Workers keep their functions and actors to the end.
  nb::set_leak_warnings(false);
  core.attr("version") = TROUPE_VERSION;
  bind_memory(core);
  bind_errors();
  bind_cluster(core);
  bind_refs(core);
  bind_code(core);
  bind_invoker(core);
  bind_calls(core);
  bind_groups(core);
  bind_dags(core);
  bind_serving(core);
  bind_exchanges(core);
  bind_state(core);
  bind_batches(core);
  bind_datasets(core);
  bind_graphs(core);
  bind_recording(core);
}
