#pragma once

// Tensors as NumPy's arrays and back, without a copy. NumPy is imported only once an array is made.

#include <optional>

#include "interpreter.hpp"
#include "troupe/tensor.hpp"

namespace troupe::python {

/// A read-only object with the buffer protocol, which keeps the bytes alive.
nb::object memory_of(detail::buffer bytes);
/// Keeps `exporter` alive. Throws unless its bytes are contiguous.
detail::buffer bytes_in(nb::handle exporter);

nb::object read_only_array(const any_tensor& elements);
/// Copies the elements if they are shared.
nb::object writable_array(any_tensor elements);

/// Whether it is exactly an `ndarray`, or one of NumPy's numbers.
bool is_numpy(nb::handle item);
/// Shares the elements. Gives nothing unless they are in row-major order, and of a type that a tensor holds.
std::optional<any_tensor> tensor_in(nb::handle array);
any_tensor required_tensor(nb::handle array);

}  // namespace troupe::python
