#pragma once

// The parts of `troupe._core`. Its interface is written out in troupe/_core.pyi.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "interpreter.hpp"

namespace troupe::python {

void bind_memory(nb::module_& core);
void bind_errors();
void bind_cluster(nb::module_& core);
void bind_refs(nb::module_& core);
void bind_code(nb::module_& core);
void bind_invoker(nb::module_& core);
void bind_calls(nb::module_& core);
void bind_groups(nb::module_& core);
void bind_dags(nb::module_& core);
void bind_serving(nb::module_& core);
void bind_exchanges(nb::module_& core);
void bind_state(nb::module_& core);
void bind_batches(nb::module_& core);
void bind_datasets(nb::module_& core);
void bind_graphs(nb::module_& core);
void bind_recording(nb::module_& core);

}  // namespace troupe::python
