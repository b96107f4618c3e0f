#pragma once

// Encoded values, and untyped access to their contents. The schema is runtime/schema/value.capnp.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "troupe/detail/buffer.hpp"
#include "troupe/detail/function_ref.hpp"
#include "troupe/tensor.hpp"

namespace troupe::detail {

struct future_state;

/// This process's reference to something that the cluster keeps alive: a result, a stored blob or an actor.
using object = std::shared_ptr<future_state>;

/// Larger values go to the object store instead of travelling inside messages.
inline constexpr std::size_t inline_bytes_max = std::size_t{100} << 10;
inline constexpr int value_depth_max = 200;

/// A Cap'n Proto list spans fewer than 2^29 words, and each item takes three. A map's pair is two items.
inline constexpr std::size_t container_size_max = 100'000'000;

/// An immutable encoded value. The default is `none`, which is also what `void` encodes to.
struct value {
  buffer bytes{};              ///< Empty when `blob` holds them.
  object blob{};               ///< The bytes, in the object store.
  std::uint64_t size = 0;      ///< Of the bytes, wherever they are.
  std::vector<object> refs{};  ///< The refs and handles inside.
  object lineage{};            ///< The call that can make `blob` again, should it be lost.
  std::uint32_t part = 0;      ///< Which of that call's results this is.
};

/// Encodes as a handle, where a bare `object` encodes as a ref.
struct actor_object {
  object held;
};

enum class value_kind : std::uint8_t {
  none,
  boolean,
  integer,
  large_integer,  ///< Unsigned, and beyond `int64_t`.
  real,
  text,
  bytes,
  list,
  map,     ///< Keys and values alternate.
  record,  ///< A struct: values with names.
  array,   ///< A list of numbers of one type.
  tensor,
  ref,
  handle,
  tuple,   ///< Read as a list.
  opaque,  ///< Parts that only the language which wrote them can read, such as a pickle.
};

enum class large_values : std::uint8_t {
  to_store,  ///< Needs a cluster, and may wait for room in its store.
  on_heap,
  to_store_early,  ///< From 4 KiB on, for a value that is one of a great many.
};

/// Room for a Cap'n Proto cursor, so that its headers stay out of users' builds.
using cursor_storage = std::array<std::uintptr_t, 6>;

struct encoding_state;
struct decoding_state;
class list_writer;
class list_reader;

/// Fills one slot of a value. Long text and arrays must stay valid until `encode_with` returns.
class writer {
public:
  void boolean(bool b);
  void integer(std::int64_t n);
  void unsigned_integer(std::uint64_t n);
  void real(double x);
  void text(std::string_view text);
  void bytes(const buffer& bytes);
  void array(dtype type, std::span<const std::byte> elements);
  void tensor(const any_tensor& t);
  /// If `is_column_major`, the first two dimensions of `shape` lie transposed in `elements`.
  void tensor(dtype type, std::span<const std::int64_t> shape, std::span<const std::byte> elements,
              bool is_column_major = false);
  /// Calls `write` unless the object has been written already, as a `type`. Throws `input_error` for a cycle.
  void shared(std::shared_ptr<const void> pointer, const void* type, function_ref<void()> write);
  void ref(const object& held);
  void handle(const object& held);
  /// Reads as the argument at that position of the same call. See `decode_argument_with`.
  void argument(std::size_t position);
  list_writer list(std::size_t size);
  list_writer map(std::size_t pairs);
  /// `names` has a comma after each name.
  list_writer record(std::string_view names, std::size_t size);
  list_writer tuple(std::size_t size);
  list_writer opaque(std::string_view description, std::size_t size);

  /// Whether the whole value, as far as it has been written, will go to the store.
  bool is_bound_for_store(large_values placement) const;

  /// A writer for the same slot that copies its input, for a source that dies before the encoding ends.
  writer copying() const {
    writer result = *this;
    result.copies_ = true;
    return result;
  }

private:
  friend encoding_state;
  friend list_writer;
  encoding_state* state_;
  cursor_storage cursor_;
  int depth_;
  bool copies_;
};

class list_writer {
public:
  writer operator[](std::size_t index);

private:
  friend encoding_state;
  writer parent_;
  cursor_storage cursor_;
};

/// Reads one slot of a value. Asking for the wrong kind throws `input_error`.
class reader {
public:
  value_kind kind() const;
  bool boolean() const;
  /// Throws if the number lies outside `[least, most]`.
  std::int64_t integer(std::int64_t least, std::int64_t most) const;
  std::uint64_t unsigned_integer(std::uint64_t most) const;
  /// Integers convert.
  double real() const;
  /// Valid until `decode_with` returns. Bytes convert.
  std::string_view text() const;
  buffer shared_text() const;
  buffer bytes() const;
  /// Valid until `decode_with` returns, and not necessarily aligned. A tensor of one dimension converts.
  std::span<const std::byte> array(dtype type) const;
  /// Arrays convert. With `is_column_major`, the first two dimensions of its shape lie transposed in it.
  any_tensor tensor(bool is_column_major = false) const;
  bool is_column_major() const;
  /// What `read` makes, which is called once for all the pointers that led to one object.
  std::shared_ptr<void> shared(const void* type, function_ref<std::shared_ptr<void>()> read) const;
  object ref() const;
  object handle() const;
  // Each call counts the whole container against the traversal limit, so call once and keep the result.
  list_reader list() const;
  list_reader map() const;
  list_reader record() const;
  std::string_view record_names() const;
  list_reader opaque() const;
  std::string_view description() const;

  [[noreturn]] void mismatch(std::string_view expected) const;

private:
  friend decoding_state;
  friend list_reader;
  const decoding_state* state_;
  cursor_storage cursor_;
};

class list_reader {
public:
  std::size_t size() const { return size_; }
  reader operator[](std::size_t index) const;
  /// Throws `input_error` for any other size.
  const list_reader& sized(std::size_t expected) const;

private:
  friend decoding_state;
  const decoding_state* state_;
  cursor_storage cursor_;
  std::size_t size_;
};

/// Finds the fields of a struct, whose `names` each have a comma after them, in a record or a map.
class field_finder {
public:
  /// A record may have been stored with fields that are gone, but a map's unknown key throws `input_error`.
  field_finder(const reader& in, std::string_view names);
  const std::optional<reader>& operator[](std::size_t index) const { return fields_[index]; }

private:
  std::vector<std::optional<reader>> fields_;  ///< In the order of `names`.
};

value encode_with(function_ref<void(writer)> write, large_values placement);

/// Fetches a stored value from another node if need be. Throws `input_error` for damaged bytes.
void decode_with(const value& encoded, function_ref<void(reader)> read);

/// Like `decode_with`, for an argument that may gather later ones. One that was left out reads as `none`.
void decode_argument_with(std::span<const value> arguments, std::size_t position,
                          function_ref<void(reader)> read);

/// Moves a large value from the heap to the store, and returns any other unchanged.
value shareable(value encoded, std::size_t heap_bytes_max = inline_bytes_max);

/// A value without refs, from what `value::bytes` held.
value value_from_bytes(std::string_view bytes);

/// One short line for people, such as `42`, `"text"`, `{x: 1, y: 2}` or `float32[2000, 2000]`.
std::string describe(const value& encoded, std::size_t width = 40);

}  // namespace troupe::detail
