#include "arrays.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>

#include "bindings.hpp"
#include "troupe/errors.hpp"

namespace troupe::python {
namespace {

using detail::buffer;

struct memory {
  buffer bytes;
  bool is_writable = false;
};

int export_memory(PyObject* self, Py_buffer* view, int flags) {
  const memory& held = *nb::inst_ptr<memory>(self);
  // Consumers take a null address for a failure, even of no bytes.
  void* const address =
      held.bytes.empty() ? self : static_cast<void*>(const_cast<std::byte*>(held.bytes.data()));
  return PyBuffer_FillInfo(view, self, address, static_cast<Py_ssize_t>(held.bytes.size()),
                           held.is_writable ? 0 : 1, flags);
}

nb::object array_over(const any_tensor& elements, bool is_writable) {
  static shielded_function ndarray;
  static std::array<nb::handle, static_cast<std::size_t>(dtype::float64) + 1> types;
  if (!ndarray) ndarray = imported("numpy", "ndarray");
  nb::handle& type = types.at(static_cast<std::size_t>(elements.type()));
  if (!type) type = imported("numpy", "dtype")(name_of(elements.type())).release();
  return ndarray(elements.shape(), type, memory{detail::inside_of(elements), is_writable});
}

/// Null, with Python's error set, if it has no such buffer.
std::shared_ptr<Py_buffer> view_of(nb::handle exporter, int flags) {
  auto view = std::make_unique<Py_buffer>();
  if (PyObject_GetBuffer(exporter.ptr(), view.get(), flags) != 0) return nullptr;
  return {view.release(), [](Py_buffer* owned) {
            if (Py_IsInitialized()) {
              const gil_lock gil;
              PyBuffer_Release(owned);
            }
            delete owned;
          }};
}

buffer bytes_of(const std::shared_ptr<Py_buffer>& view) {
  return {view, {static_cast<const std::byte*>(view->buf), static_cast<std::size_t>(view->len)}};
}

/// From the codes of Python's `struct` module. A prefix would mean another byte order, or misalignment.
std::optional<dtype> type_of(const Py_buffer& view) {
  const std::string_view code = view.format;
  if (code.size() != 1) return std::nullopt;
  const auto widened = [&](dtype narrowest) {
    return static_cast<dtype>(static_cast<int>(narrowest) + std::countr_zero(std::size_t(view.itemsize)));
  };
  if (code.find_first_of("bhilq") == 0) return widened(dtype::int8);
  if (code.find_first_of("BHILQ") == 0) return widened(dtype::uint8);
  if (code == "?") return dtype::boolean;
  if (code == "e") return dtype::float16;
  if (code == "f") return dtype::float32;
  if (code == "d") return dtype::float64;
  return std::nullopt;
}

}  // namespace

nb::object memory_of(buffer bytes) {
  return nb::cast(memory{std::move(bytes)});
}

buffer bytes_in(nb::handle exporter) {
  const auto view = view_of(exporter, PyBUF_ANY_CONTIGUOUS);
  if (!view) throw nb::python_error{};
  return bytes_of(view);
}

nb::object read_only_array(const any_tensor& elements) {
  return array_over(elements, false);
}

nb::object writable_array(any_tensor elements) {
  elements.mutable_bytes();
  return array_over(elements, true);
}

bool is_numpy(nb::handle item) {
  std::string_view name = Py_TYPE(item.ptr())->tp_name;
  if (!name.starts_with("numpy.")) return false;
  name.remove_prefix(6);
  return name == "ndarray" || name == "bool_" || dtype_named(name);
}

std::optional<any_tensor> tensor_in(nb::handle array) {
  const auto view = view_of(array, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT);
  if (!view) PyErr_Clear();
  const std::optional<dtype> type = view ? type_of(*view) : std::nullopt;
  if (!type) return std::nullopt;
  return any_tensor{*type, std::vector<std::int64_t>(view->shape, view->shape + view->ndim), bytes_of(view)};
}

any_tensor required_tensor(nb::handle array) {
  if (std::optional<any_tensor> elements = tensor_in(array)) return std::move(*elements);
  throw input_error{
      fmt::format("expected a contiguous array of real numbers, found {}", nb::inst_name(array).c_str())};
}

void bind_memory(nb::module_& core) {
  static const std::array<PyType_Slot, 2> slots{{{Py_bf_getbuffer, reinterpret_cast<void*>(&export_memory)}}};
  nb::class_<memory>(core, "Memory", nb::type_slots(slots.data())).doc() = "Bytes that the core owns.";
}

}  // namespace troupe::python
