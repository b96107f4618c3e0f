#include <unordered_set>

#include "arrays.hpp"
#include "bindings.hpp"
#include "values.hpp"

namespace troupe::python {
namespace {

using detail::list_writer;
using detail::writer;

constexpr int plain_depth_max = 64;
/// Pickle writes a repeated tuple or string once. Plain encoding writes each occurrence, up to this much.
constexpr std::size_t repeated_bytes_max = std::size_t{1} << 20;
constexpr std::size_t slot_bytes = 24;
constexpr std::size_t short_bytes_max = 256;

/// A stand-in would double the size of large arrays and strings.
constexpr std::size_t doubled_bytes_max = std::size_t{1} << 20;

/// The reference inside an actor's or a deployment's handle. Null for any other object.
const actor_reference* reference_of(nb::handle item) {
  const std::string_view type = Py_TYPE(item.ptr())->tp_name;
  if (type != "ActorHandle" && type != "DeploymentHandle") return nullptr;
  const actor_reference* reference = nullptr;
  nb::try_cast(nb::getattr(item, "_reference", nb::none()), reference);
  return reference;
}

/// Decides whether an object has a plain encoding, and whether it would come back from that just as it is.
class plainness {
public:
  bool is_exact() const { return is_exact_; }
  bool is_small() const { return bulk_bytes_ <= doubled_bytes_max; }
  bool holds_for(PyObject* item, int depth = 0) {
    if (is_repeating_ > 0) repeated_bytes_ += slot_bytes;
    if (depth > plain_depth_max || repeated_bytes_ > repeated_bytes_max) return false;
    if (item == Py_None || PyBool_Check(item) || PyFloat_CheckExact(item)) return true;
    if (PyLong_CheckExact(item)) return fits_64_bits(item);
    if (PyUnicode_CheckExact(item) || PyBytes_CheckExact(item)) return holds_for_string(item);
    if (PyTuple_CheckExact(item) || PyList_CheckExact(item) || PyDict_CheckExact(item)) {
      if (slots_of(item) > detail::container_size_max) return false;
      const int is_repeat = was_seen(item) ? 1 : 0;
      is_repeating_ += is_repeat;
      if (is_repeating_ > 0 && !PyTuple_CheckExact(item)) is_exact_ = false;
      const bool holds =
          PyDict_CheckExact(item) ? holds_for_pairs(item, depth) : holds_for_items(item, depth);
      is_repeating_ -= is_repeat;
      return holds;
    }
    if (is_numpy(item)) return holds_for_numpy(item);
    if (nb::isinstance<object_ref>(item)) return true;
    // A plain handle knows nothing of its class.
    is_exact_ = false;
    return reference_of(item) != nullptr;
  }

private:
  static std::size_t slots_of(PyObject* container) {
    return PyDict_CheckExact(container) ? 2 * PyDict_GET_SIZE(container) : Py_SIZE(container);
  }

  bool was_seen(PyObject* item) { return Py_REFCNT(item) > 1 && !seen_.insert(item).second; }

  /// Returns whether the item has been seen before.
  bool count_bulk(PyObject* item, std::size_t size) {
    const bool is_repeat = is_repeating_ > 0 || was_seen(item);
    bulk_bytes_ += size;
    if (is_repeat) repeated_bytes_ += size;
    return is_repeat;
  }

  static bool fits_64_bits(PyObject* integer) {
    int overflow = 0;
    PyLong_AsLongLongAndOverflow(integer, &overflow);
    if (overflow <= 0) return overflow == 0;
    PyLong_AsUnsignedLongLong(integer);
    return !clear_error();
  }

  static bool clear_error() {
    const bool had_one = PyErr_Occurred() != nullptr;
    PyErr_Clear();
    return had_one;
  }

  bool holds_for_string(PyObject* item) {
    Py_ssize_t size = Py_SIZE(item);
    // A lone surrogate has no UTF-8.
    if (PyUnicode_CheckExact(item) && !PyUnicode_AsUTF8AndSize(item, &size)) return !clear_error();
    if (std::cmp_greater(size, short_bytes_max)) count_bulk(item, size);
    return repeated_bytes_ <= repeated_bytes_max;
  }

  bool holds_for_items(PyObject* sequence, int depth) {
    const std::span items{PySequence_Fast_ITEMS(sequence), static_cast<std::size_t>(Py_SIZE(sequence))};
    return std::ranges::all_of(items, [&](PyObject* each) { return holds_for(each, depth + 1); });
  }

  bool holds_for_pairs(PyObject* dict, int depth) {
    PyObject* key = nullptr;
    PyObject* mapped = nullptr;
    for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &key, &mapped);) {
      if (!holds_for(key, depth + 1) || !holds_for(mapped, depth + 1)) return false;
    }
    return true;
  }

  /// A tensor without dimensions stands for one of NumPy's numbers, so such an array must be pickled.
  bool holds_for_numpy(PyObject* item) {
    if (std::string_view{Py_TYPE(item)->tp_name} != "numpy.ndarray") return true;
    const std::optional<any_tensor> elements = tensor_in(item);
    if (elements && count_bulk(item, elements->bytes().size())) is_exact_ = false;
    return elements && !elements->shape().empty();
  }

  std::unordered_set<PyObject*> seen_;
  int is_repeating_ = 0;
  std::size_t repeated_bytes_ = 0;
  std::size_t bulk_bytes_ = 0;
  bool is_exact_ = true;
};

class plain_writer {
public:
  void write(writer out, PyObject* item) {
    if (item == Py_None) return;
    if (PyBool_Check(item)) return out.boolean(item == Py_True);
    if (PyLong_CheckExact(item)) return write_integer(out, item);
    if (PyFloat_CheckExact(item)) return out.real(PyFloat_AS_DOUBLE(item));
    if (PyUnicode_CheckExact(item)) return out.text(kept(item, nb::cast<std::string_view>(nb::handle{item})));
    if (PyBytes_CheckExact(item)) {
      const std::string_view bytes{PyBytes_AS_STRING(item), static_cast<std::size_t>(Py_SIZE(item))};
      return out.bytes({nullptr, detail::bytes_of(kept(item, bytes))});
    }
    if (PyList_CheckExact(item)) return write_items(out.list(Py_SIZE(item)), item);
    if (PyTuple_CheckExact(item)) return write_items(out.tuple(Py_SIZE(item)), item);
    if (PyDict_CheckExact(item)) return write_pairs(out.map(PyDict_GET_SIZE(item)), item);
    if (is_numpy(item)) return out.tensor(tensors_.emplace_back(required_tensor(item)));
    if (nb::isinstance<object_ref>(item)) return out.ref(nb::inst_ptr<object_ref>(item)->held);
    out.handle(reference_of(item)->held);
  }

private:
  /// Keeps long strings alive: they are copied without the GIL, when another thread could drop them.
  std::string_view kept(PyObject* owner, std::string_view bytes) {
    if (bytes.size() > short_bytes_max) strings_.push_back(nb::borrow(owner));
    return bytes;
  }

  static void write_integer(writer out, PyObject* integer) {
    int overflow = 0;
    const std::int64_t number = PyLong_AsLongLongAndOverflow(integer, &overflow);
    overflow == 0 ? out.integer(number) : out.unsigned_integer(PyLong_AsUnsignedLongLong(integer));
  }

  void write_items(list_writer out, PyObject* sequence) {
    for (Py_ssize_t index = 0; index < Py_SIZE(sequence); ++index)
      write(out[index], PySequence_Fast_ITEMS(sequence)[index]);
  }

  void write_pairs(list_writer out, PyObject* dict) {
    PyObject* key = nullptr;
    PyObject* mapped = nullptr;
    for (Py_ssize_t position = 0, slot = 0; PyDict_Next(dict, &position, &key, &mapped); slot += 2) {
      write(out[slot], key);
      write(out[slot + 1], mapped);
    }
  }

  std::vector<nb::object> strings_;
  std::vector<any_tensor> tensors_;
};

/// `write` runs with the GIL. The copy after it releases the GIL if it is long or may wait for the store.
value encode_object(detail::function_ref<void(writer)> write, large_values placement) {
  std::optional<without_gil> released;
  return detail::encode_with(
      [&](writer out) {
        write(out);
        if (out.is_bound_for_store(placement)) released.emplace();
      },
      placement);
}

}  // namespace

pickled::pickled(nb::handle item, const std::string& role)
    : description_{nb::cast<std::string>(item.type().attr("__name__"))} {
  static shielded_function dumps;
  if (!dumps) dumps = imported("troupe._pickling", "dumps");
  const nb::object parts = dumps(item, role);
  stream_ = bytes_in(parts[0]);
  for (const nb::handle each : parts[1]) buffers_.push_back(bytes_in(each));
  for (const nb::handle each : parts[2]) {
    const bool is_handle = nb::isinstance<actor_reference>(each);
    held_.emplace_back(is_handle ? nb::cast<actor_reference&>(each).held : nb::cast<object_ref&>(each).held,
                       is_handle);
  }
}

void pickled::write(writer out) const {
  write_parts(out.opaque(description_, 4));
}

writer pickled::write_with_placeholder(writer out) const {
  list_writer parts = out.opaque({}, 5);
  write_parts(parts);
  return parts[4];
}

void pickled::write_parts(list_writer parts) const {
  detail::write_each(parts, opaque_form::pickle, stream_, buffers_);
  list_writer slots = parts[3].list(held_.size());
  for (std::size_t index = 0; const auto& [held, is_handle] : held_)
    is_handle ? slots[index++].handle(held) : slots[index++].ref(held);
}

value to_value(nb::handle item, role_namer role, large_values placement) {
  if (item.is_none()) return {};
  plain_writer plain;
  plainness found;
  const bool is_plain = found.holds_for(item.ptr());
  if (is_plain && found.is_exact())
    return encode_object([&](writer out) { plain.write(out, item.ptr()); }, placement);
  const pickled whole{item, role()};
  // Checks again, since pickling lets other threads run, and they may have changed the object.
  if (is_plain && found.is_small() && plainness{}.holds_for(item.ptr()))
    return encode_object([&](writer out) { plain.write(whole.write_with_placeholder(out), item.ptr()); },
                         placement);
  return encode_object([&](writer out) { whole.write(out); }, placement);
}

nb::object state_of(const value& encoded) {
  nb::list held;
  for (const detail::object& each : encoded.refs) held.append(object_ref{each});
  return nb::make_tuple(nb::bytes{encoded.bytes.data(), encoded.bytes.size()}, held);
}

}  // namespace troupe::python
