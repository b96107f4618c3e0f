// Passes batches to and from other libraries without copying them.
#pragma once

#include "troupe/data/batch.hpp"
#include "troupe/detail/formats/c_data.hpp"

/// Defined in <dlpack/dlpack.h>.
struct DLManagedTensor;

namespace troupe::data {

/// Fills in a struct array with a child for each column, which keeps the memory alive until it is released.
/// Throws `input_error` for whole values.
void export_to_arrow(const batch& rows, ArrowSchema* schema, ArrowArray* array);
/// Takes over a struct array, such as a record batch, and releases it when the last of its columns is gone.
[[nodiscard]] batch import_from_arrow(ArrowSchema* schema, ArrowArray* array);

/// Keeps the elements alive until its `deleter` is called. They may lie in the object store: do not write.
[[nodiscard]] DLManagedTensor* export_to_dlpack(const any_tensor& numbers);

}  // namespace troupe::data
