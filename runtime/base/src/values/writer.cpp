#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>

#include "base/values/blobs.hpp"
#include "base/values/bulk_copy.hpp"
#include "base/values/cursors.hpp"
#include "base/values/flat_message.hpp"
#include "schema/value.capnp.h"
#include "troupe/detail/zero_copy_value.hpp"

namespace troupe::detail {
namespace {

/// Longer byte strings go to the side area, and are copied only once, to their final place.
constexpr std::size_t near_bytes_max = 1024;

schema::Value::Builder slot_to_write(const cursor_storage& cursor) {
  schema::Value::Builder builder{nullptr};
  load_cursor(cursor, builder);
  return builder;
}

unsigned checked_size(std::size_t size) {
  if (size > container_size_max) {
    throw input_error{
        fmt::format("a container of {} items cannot be encoded: the limit is {}, except for "
                    "vectors of numbers and tensors",
                    size, container_size_max)};
  }
  return static_cast<unsigned>(size);
}

/// Writes the side area after `written` bytes. Padding is zeroed, so equal values have equal bytes.
void write_side_area(std::byte* out, std::size_t written, std::span<const buffer> pieces) {
  for (const buffer& each : pieces) {
    const std::size_t start = round_up(written, tensor_alignment);
    std::fill(out + written, out + start, std::byte{0});
    bulk_copy(out + start, each.span());
    written = start + each.size();
  }
}

}  // namespace

struct encoding_state {
  writer root() {
    writer out{};
    out.state_ = this;
    out.cursor_ = store_cursor(message.root<schema::Value>());
    return out;
  }

  static list_writer children(const writer& parent, capnp::List<schema::Value>::Builder items) {
    if (parent.depth_ >= value_depth_max) {
      throw input_error{fmt::format("a value nested more than {} deep cannot be encoded", value_depth_max)};
    }
    list_writer out{};
    out.parent_ = parent;
    out.cursor_ = store_cursor(items);
    return out;
  }

  void attach(schema::Bytes::Builder out, const buffer& bytes) {
    if (bytes.size() <= near_bytes_max) return out.setNear(as_data(bytes.span()));
    side_size = round_up(side_size, tensor_alignment);
    out.setOffset(side_size);
    out.setSize(bytes.size());
    side.push_back(bytes);
    side_size += bytes.size();
  }

  void attach(schema::Bytes::Builder out, std::span<const std::byte> bytes, bool copy) {
    attach(out, copy && bytes.size() > near_bytes_max ? buffer::copy_of(bytes) : buffer{nullptr, bytes});
  }

  std::uint32_t position_of(const object& held) {
    refs.push_back(held);
    return static_cast<std::uint32_t>(refs.size() - 1);
  }

  std::size_t size() {
    return side.empty() ? message.size() : round_up(message.size(), tensor_alignment) + side_size;
  }

  void write_to(std::byte* out) { write_side_area(out, message.write_to(out), side); }

  flat_builder message;
  std::vector<buffer> side;
  std::size_t side_size = 0;
  std::vector<object> refs;

  struct shared_object {
    std::shared_ptr<const void> pointer;  ///< Keeps another object from getting its address.
    cursor_storage slot;
    bool is_written = false;
  };
  std::map<std::pair<const void*, const void*>, shared_object> shared;  ///< By address and type.
  std::uint32_t labels = 0;
};

void writer::boolean(bool b) {
  slot_to_write(cursor_).setBoolean(b);
}

void writer::integer(std::int64_t n) {
  slot_to_write(cursor_).setInteger(n);
}

void writer::unsigned_integer(std::uint64_t n) {
  if (n <= std::numeric_limits<std::int64_t>::max()) return integer(static_cast<std::int64_t>(n));
  slot_to_write(cursor_).setLargeInteger(n);
}

void writer::real(double x) {
  slot_to_write(cursor_).setReal(x);
}

void writer::text(std::string_view text) {
  state_->attach(slot_to_write(cursor_).initText(), bytes_of(text), copies_);
}

void writer::bytes(const buffer& bytes) {
  state_->attach(slot_to_write(cursor_).initBytes(), bytes);
}

void writer::array(dtype type, std::span<const std::byte> elements) {
  auto out = slot_to_write(cursor_).initArray();
  out.setDtype(static_cast<std::uint8_t>(type));
  state_->attach(out.initElements(), elements, copies_);
}

void writer::tensor(const any_tensor& t) {
  auto out = slot_to_write(cursor_).initTensor();
  out.setDtype(static_cast<std::uint8_t>(t.type()));
  out.setShape(kj::arrayPtr(t.shape().data(), t.shape().size()));
  state_->attach(out.initElements(), inside_of(t));
}

void writer::tensor(dtype type, std::span<const std::int64_t> shape, std::span<const std::byte> elements,
                    bool is_column_major) {
  auto out = slot_to_write(cursor_).initTensor();
  out.setDtype(static_cast<std::uint8_t>(type));
  out.setShape(kj::arrayPtr(shape.data(), shape.size()));
  out.setColumnMajor(is_column_major);
  state_->attach(out.initElements(), elements, copies_);
}

void writer::shared(std::shared_ptr<const void> pointer, const void* type, function_ref<void()> write) {
  const auto [found, is_new] = state_->shared.try_emplace({pointer.get(), type});
  encoding_state::shared_object& first = found->second;
  if (is_new) {
    first = {std::move(pointer), cursor_};
    write();
    first.is_written = true;
    return;
  }
  if (!first.is_written) throw input_error{"shared pointers that form a cycle cannot be encoded"};
  auto original = slot_to_write(first.slot);
  if (original.getLabel() == 0) original.setLabel(++state_->labels);
  slot_to_write(cursor_).setRepeat();
  slot_to_write(cursor_).setLabel(original.getLabel());
}

void writer::ref(const object& held) {
  slot_to_write(cursor_).setRef(state_->position_of(held));
}

void writer::handle(const object& held) {
  slot_to_write(cursor_).setHandle(state_->position_of(held));
}

void writer::argument(std::size_t position) {
  slot_to_write(cursor_).setArgument(checked_size(position));
}

list_writer writer::list(std::size_t size) {
  return encoding_state::children(*this, slot_to_write(cursor_).initList(checked_size(size)));
}

list_writer writer::map(std::size_t pairs) {
  return encoding_state::children(*this, slot_to_write(cursor_).initMap(checked_size(2 * pairs)));
}

list_writer writer::record(std::string_view names, std::size_t size) {
  auto out = slot_to_write(cursor_).initRecord();
  out.setNames(as_data(bytes_of(names)));
  return encoding_state::children(*this, out.initFields(checked_size(size)));
}

list_writer writer::tuple(std::size_t size) {
  return encoding_state::children(*this, slot_to_write(cursor_).initTuple(checked_size(size)));
}

list_writer writer::opaque(std::string_view description, std::size_t size) {
  auto out = slot_to_write(cursor_).initOpaque();
  out.setNames(as_data(bytes_of(description)));
  return encoding_state::children(*this, out.initFields(checked_size(size)));
}

bool writer::is_bound_for_store(large_values placement) const {
  const std::size_t heap_bytes_max = placement == large_values::to_store ? inline_bytes_max : 4096;
  return placement != large_values::on_heap && state_->size() > heap_bytes_max;
}

writer list_writer::operator[](std::size_t index) {
  capnp::List<schema::Value>::Builder items{nullptr};
  load_cursor(cursor_, items);
  writer out = parent_;
  out.cursor_ = store_cursor(items[static_cast<unsigned>(index)]);
  ++out.depth_;
  return out;
}

value encode_with(function_ref<void(writer)> write, large_values placement) {
  encoding_state state;
  const writer root = state.root();
  write(root);
  value encoded{.size = state.size(), .refs = std::move(state.refs)};
  if (root.is_bound_for_store(placement)) {
    encoded.blob = store_blob(encoded.size, [&](std::byte* out) { state.write_to(out); });
  } else {
    encoded.bytes =
        buffer::allocate(encoded.size, state.side.empty() ? sizeof(capnp::word) : tensor_alignment);
    state.write_to(encoded.bytes.writable().data());
  }
  return encoded;
}

zero_copy_value encode_zero_copy_with(function_ref<void(writer)> write) {
  encoding_state state;
  write(state.root().copying());
  buffer message = buffer::allocate(state.message.size(), sizeof(capnp::word));
  const std::size_t size = state.message.write_to(message.writable().data());
  return {{.bytes = std::move(message), .size = size, .refs = std::move(state.refs)}, std::move(state.side)};
}

std::size_t zero_copy_value::size() const {
  std::size_t total = head.bytes.size();
  for (const buffer& each : side) total = round_up(total, tensor_alignment) + each.size();
  return total;
}

value zero_copy_value::joined() const {
  if (side.empty()) return head;
  value whole{.bytes = buffer::allocate(size()), .size = size(), .refs = head.refs};
  std::byte* const out = whole.bytes.writable().data();
  std::ranges::copy(head.bytes.span(), out);
  write_side_area(out, head.bytes.size(), side);
  return whole;
}

value shareable(value encoded, std::size_t heap_bytes_max) {
  if (encoded.bytes.size() <= heap_bytes_max) return encoded;
  encoded.blob = store_blob(encoded.size, [&](std::byte* out) { bulk_copy(out, encoded.bytes.span()); });
  encoded.bytes = {};
  return encoded;
}

}  // namespace troupe::detail
