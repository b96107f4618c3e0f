#include "arrays.hpp"
#include "base/values/blobs.hpp"
#include "base/values/placeholder.hpp"
#include "bindings.hpp"
#include "values.hpp"

namespace troupe::python {
namespace {

using detail::list_reader;
using detail::reader;
using detail::value_kind;

nb::object checked(PyObject* made) {
  if (!made) throw nb::python_error{};
  return nb::steal(made);
}

/// A C++ string may hold any bytes. Those that are not UTF-8 come back by `encode(errors="surrogateescape")`.
nb::object text_of(std::string_view bytes) {
  return checked(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape"));
}

nb::object read_list(const list_reader& items) {
  nb::list made;
  for (std::size_t index = 0; index < items.size(); ++index) made.append(read_object(items[index]));
  return made;
}

/// C++ may have tuples and vectors in a key, where Python takes no list.
nb::object hashable(nb::handle key) {
  if (!PyList_CheckExact(key.ptr())) return nb::borrow(key);
  nb::list parts;
  for (const nb::handle each : key) parts.append(hashable(each));
  return nb::tuple{parts};
}

nb::object read_map(const list_reader& pairs) {
  nb::dict made;
  for (std::size_t index = 0; index + 1 < pairs.size(); index += 2) {
    const nb::object key = hashable(read_object(pairs[index]));
    made[key] = read_object(pairs[index + 1]);
  }
  return made;
}

nb::object read_record(std::string_view names, const list_reader& fields) {
  nb::dict made;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    made[text_of(names.substr(0, names.find(',')))] = read_object(fields[index]);
    names.remove_prefix(names.find(',') + 1);
  }
  return made;
}

template <class Number>
nb::object list_of(const any_tensor& elements) {
  nb::list made;
  for (const Number each : elements.as<Number>()) made.append(each);
  return made;
}

/// Common types are converted here, so that a program without arrays need not import NumPy.
nb::object read_numbers(const any_tensor& elements) {
  switch (elements.type()) {
    case dtype::int32: return list_of<std::int32_t>(elements);
    case dtype::int64: return list_of<std::int64_t>(elements);
    case dtype::float64: return list_of<double>(elements);
    default: return call_method(read_only_array(elements), "tolist");
  }
}

nb::object read_tensor(const any_tensor& elements) {
  nb::object array = read_only_array(elements);
  return elements.shape().empty() ? nb::object{array[nb::tuple{}]} : array;
}

nb::object read_handle(const detail::object& held) {
  return imported("troupe.serve.handle", "handle_for")(actor_reference{held});
}

nb::object read_pickle(const list_reader& parts) {
  static shielded_function loads;
  if (!loads) loads = imported("troupe._pickling", "loads");
  nb::list buffers;
  nb::list held;
  const list_reader stored_buffers = parts[2].list();
  const list_reader stored_references = parts[3].list();
  for (std::size_t index = 0; index < stored_buffers.size(); ++index)
    buffers.append(memory_of(stored_buffers[index].bytes()));
  for (std::size_t index = 0; index < stored_references.size(); ++index) {
    const reader each = stored_references[index];
    each.kind() == value_kind::ref ? held.append(object_ref{each.ref()})
                                   : held.append(actor_reference{each.handle()});
  }
  const import_timer timed;
  return loads(memory_of(parts[1].bytes()), buffers, held);
}

}  // namespace

nb::object read_object(const reader& in) {
  switch (in.kind()) {
    case value_kind::none: return nb::none();
    case value_kind::boolean: return nb::bool_{in.boolean()};
    case value_kind::integer: return nb::int_{in.integer(INT64_MIN, INT64_MAX)};
    case value_kind::large_integer: return nb::int_{in.unsigned_integer(UINT64_MAX)};
    case value_kind::real: return nb::float_{in.real()};
    case value_kind::text: return text_of(in.text());
    case value_kind::bytes: return nb::bytes{in.text().data(), in.text().size()};
    case value_kind::list: return read_list(in.list());
    case value_kind::tuple: return nb::tuple{read_list(in.list())};
    case value_kind::map: return read_map(in.map());
    case value_kind::record: return read_record(in.record_names(), in.record());
    case value_kind::array: return read_numbers(in.tensor());
    case value_kind::tensor: return read_tensor(in.tensor());
    case value_kind::ref: return nb::cast(object_ref{in.ref()});
    case value_kind::handle: return read_handle(in.handle());
    case value_kind::opaque: return read_pickle(in.opaque());
  }
  in.mismatch("a value");
}

nb::object from_value(const value& encoded) {
  nb::object made;
  detail::decode_as_written(encoded, [&](const reader& in) { made = read_object(in); });
  return made;
}

value opened(const value& encoded) {
  return encoded.blob ? detail::load_blob(encoded) : encoded;
}

value value_of_state(nb::handle state) {
  value encoded = detail::value_from_bytes(bytes_in(state[0]).text());
  for (const nb::handle each : state[1]) encoded.refs.push_back(nb::cast<object_ref&>(each).held);
  return encoded;
}

}  // namespace troupe::python
