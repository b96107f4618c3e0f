#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <forward_list>
#include <limits>
#include <map>

#include "base/values/blobs.hpp"
#include "base/values/cursors.hpp"
#include "base/values/flat_message.hpp"
#include "base/values/placeholder.hpp"
#include "schema/value.capnp.h"
#include "troupe/detail/encoding.hpp"
#include "troupe/detail/zero_copy_value.hpp"

namespace troupe::detail {
namespace {

constexpr std::array<std::string_view, 16> kind_names{
    "nothing", "a boolean", "an integer", "an integer",  "a real number",       "text",
    "bytes",   "a list",    "a map",      "a struct",    "a vector of numbers", "a tensor",
    "a ref",   "a handle",  "a tuple",    "Python's own"};

static_assert(static_cast<int>(value_kind::opaque) == schema::Value::OPAQUE);

schema::Value::Reader slot(const cursor_storage& cursor) {
  schema::Value::Reader in;
  load_cursor(cursor, in);
  return in;
}

bool is_aligned(const std::byte* address, std::size_t alignment) {
  return reinterpret_cast<std::uintptr_t>(address) % alignment == 0;
}

/// Each of `names` has a comma after it.
std::optional<std::size_t> position_among(std::string_view names, std::string_view wanted) {
  for (std::size_t position = 0; names.find(',') != std::string_view::npos; ++position) {
    if (names.substr(0, names.find(',')) == wanted) return position;
    names.remove_prefix(names.find(',') + 1);
  }
  return std::nullopt;
}

template <class Number, class Bound>
[[noreturn]] void out_of_range(Number n, Bound least, Bound most) {
  throw input_error{fmt::format("expected an integer from {} to {}, found {}", least, most, n)};
}

/// With its bytes in this process, and starting on a word.
value readable(const value& encoded) {
  value opened = encoded.blob ? load_blob(encoded) : encoded;
  if (!is_aligned(opened.bytes.data(), sizeof(capnp::word)))
    opened.bytes = buffer::copy_of(opened.bytes.span());
  return opened;
}

reader stand_in_or(const reader& root) {
  const bool has_stand_in = root.kind() == value_kind::opaque && root.description().empty();
  return has_stand_in ? root.opaque()[root.opaque().size() - 1] : root;
}

/// `cells` holds `rows` times `columns` items of one size, row by row.
buffer transposed(const buffer& cells, std::size_t rows, std::size_t columns) {
  if (rows <= 1 || columns <= 1 || cells.empty()) return cells;
  // Tiles keep the rows of both sides in the cache.
  constexpr std::size_t tile = 32;
  const std::size_t size = cells.size() / rows / columns;
  buffer result = buffer::allocate(cells.size());
  std::byte* const out = result.writable().data();
  for (std::size_t top = 0; top < rows; top += tile) {
    for (std::size_t column = 0; column < columns; ++column) {
      for (std::size_t row = top; row < std::min(top + tile, rows); ++row)
        std::memcpy(out + (column * rows + row) * size, cells.data() + (row * columns + column) * size, size);
    }
  }
  return result;
}

}  // namespace

class gathered_arguments;

struct decoding_state {
  reader at(schema::Value::Reader value) const {
    reader in{};
    in.state_ = this;
    in.cursor_ = store_cursor(value);
    return in;
  }

  list_reader children(capnp::List<schema::Value>::Reader items) const {
    list_reader in{};
    in.state_ = this;
    in.cursor_ = store_cursor(items);
    in.size_ = items.size();
    return in;
  }

  std::span<const std::byte> locate(schema::Bytes::Reader in) const {
    if (in.getSize() == 0) return as_span(in.getNear());
    if (zero_copy_side) return zero_copy_piece(in).span();
    const auto side = whole.span().subspan(std::min(whole.size(), round_up(message_size, tensor_alignment)));
    if (in.getOffset() > side.size() || in.getSize() > side.size() - in.getOffset()) {
      throw input_error{"damaged encoding: bytes lie past the end of the value"};
    }
    return side.subspan(in.getOffset(), in.getSize());
  }

  const buffer& zero_copy_piece(schema::Bytes::Reader in) const {
    const auto found = zero_copy_side->find(in.getOffset());
    if (found == zero_copy_side->end() || found->second.size() != in.getSize())
      throw input_error{"damaged encoding: some bytes of the value are missing"};
    return found->second;
  }

  buffer share(schema::Bytes::Reader in) const {
    if (zero_copy_side && in.getSize() > 0) return zero_copy_piece(in);
    const auto bytes = locate(in);
    if (bytes.empty()) return {};
    return whole.slice(static_cast<std::size_t>(bytes.data() - whole.data()), bytes.size());
  }

  const object& ref_at(std::uint32_t position) const {
    if (position >= refs.size()) throw input_error{"damaged encoding: a ref is missing"};
    return refs[position];
  }

  /// A reader that knows nothing of pointers thus sees a copy in the place of each repeat.
  reader at_labelled(schema::Value::Reader value) const {
    if (!value.isRepeat()) return at(labelled.try_emplace(value.getLabel(), value).first->second);
    const auto first = labelled.find(value.getLabel());
    if (first == labelled.end())
      throw input_error{"a shared_ptr leads to an object in a field that was left out, or is read later"};
    return at(first->second);
  }

  const buffer& whole;
  std::size_t message_size;
  const std::vector<object>& refs;
  const std::map<std::uint64_t, buffer>* zero_copy_side = nullptr;  ///< If not in `whole`; by offset.
  gathered_arguments* gathered = nullptr;
  mutable std::map<std::uint32_t, schema::Value::Reader> labelled{};
  mutable std::map<std::pair<std::uint32_t, const void*>, std::shared_ptr<void>> shared{};  ///< By type too.
};

/// Opens the arguments that another one stands in for, and keeps them readable for as long as that one.
class gathered_arguments {
public:
  explicit gathered_arguments(std::span<const value> all) : all_{all} {}

  reader at(std::size_t position) {
    if (position >= all_.size()) throw input_error{"damaged encoding: an argument is missing"};
    opened& made = opened_.emplace_front(readable(all_[position]));
    return stand_in_or(made.state.at(made.message.getRoot<schema::Value>()));
  }

private:
  struct opened {
    explicit opened(value bytes) : content{bytes.bytes.empty() ? encode_none() : std::move(bytes)} {}
    static value encode_none() {
      return encode_with([](writer) {}, large_values::on_heap);
    }

    value content;
    flat_reader message{content.bytes.span()};
    decoding_state state{content.bytes, message.size, content.refs};
  };

  std::span<const value> all_;
  std::forward_list<opened> opened_;
};

namespace {

void decode_gathering(const value& encoded, gathered_arguments* gathered, function_ref<void(reader)> read) {
  const buffer& whole = encoded.bytes;
  if (encoded.blob || !is_aligned(whole.data(), sizeof(capnp::word)))
    return decode_gathering(readable(encoded), gathered, read);
  if (whole.empty()) return read(decoding_state{whole, 0, encoded.refs}.at({}));
  read_flat<schema::Value>(whole.span(), [&](schema::Value::Reader root, std::size_t message_size) {
    read(decoding_state{whole, message_size, encoded.refs, nullptr, gathered}.at(root));
  });
}

}  // namespace

value_kind reader::kind() const {
  const auto which = static_cast<std::size_t>(slot(cursor_).which());
  if (which >= kind_names.size()) throw input_error{"damaged encoding: a value is of an unknown kind"};
  return static_cast<value_kind>(which);
}

void reader::mismatch(std::string_view expected) const {
  throw input_error{fmt::format("expected {}, found {}{}{}", expected,
                                kind_names[static_cast<std::size_t>(kind())],
                                kind() == value_kind::opaque ? " " : "", description())};
}

bool reader::boolean() const {
  if (kind() != value_kind::boolean) mismatch("a boolean");
  return slot(cursor_).getBoolean();
}

std::int64_t reader::integer(std::int64_t least, std::int64_t most) const {
  const auto in = slot(cursor_);
  if (in.isLargeInteger()) out_of_range(in.getLargeInteger(), least, most);
  if (!in.isInteger()) mismatch("an integer");
  if (in.getInteger() < least || in.getInteger() > most) out_of_range(in.getInteger(), least, most);
  return in.getInteger();
}

std::uint64_t reader::unsigned_integer(std::uint64_t most) const {
  const auto in = slot(cursor_);
  if (!in.isInteger() && !in.isLargeInteger()) mismatch("an integer");
  if (in.isInteger() && in.getInteger() < 0) out_of_range(in.getInteger(), std::uint64_t{0}, most);
  const std::uint64_t n = in.isInteger() ? static_cast<std::uint64_t>(in.getInteger()) : in.getLargeInteger();
  if (n > most) out_of_range(n, std::uint64_t{0}, most);
  return n;
}

double reader::real() const {
  const auto in = slot(cursor_);
  if (in.isInteger()) return static_cast<double>(in.getInteger());
  if (in.isLargeInteger()) return static_cast<double>(in.getLargeInteger());
  if (!in.isReal()) mismatch("a number");
  return in.getReal();
}

std::string_view reader::text() const {
  const auto in = slot(cursor_);
  if (!in.isText() && !in.isBytes()) mismatch("text");
  const auto bytes = state_->locate(in.isText() ? in.getText() : in.getBytes());
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

buffer reader::shared_text() const {
  const auto in = slot(cursor_);
  if (!in.isText() && !in.isBytes()) mismatch("text");
  return state_->share(in.isText() ? in.getText() : in.getBytes());
}

buffer reader::bytes() const {
  if (kind() != value_kind::bytes) mismatch("bytes");
  return state_->share(slot(cursor_).getBytes());
}

std::span<const std::byte> reader::array(dtype type) const {
  const auto value = slot(cursor_);
  if (!value.isArray() && !(value.isTensor() && value.getTensor().getShape().size() == 1))
    mismatch("a vector of numbers");
  const auto in = value.isArray() ? value.getArray() : value.getTensor();
  if (const auto found = static_cast<dtype>(in.getDtype()); found != type) {
    throw input_error{fmt::format("expected a vector of {}, found one of {}", name_of(type), name_of(found))};
  }
  const auto bytes = state_->locate(in.getElements());
  if (bytes.size() % size_of(type) != 0) throw input_error{"damaged encoding: a vector ends in mid-element"};
  return bytes;
}

bool reader::is_column_major() const {
  return slot(cursor_).isTensor() && slot(cursor_).getTensor().getColumnMajor();
}

any_tensor reader::tensor(bool is_column_major) const {
  const auto value = slot(cursor_);
  if (!value.isTensor() && !value.isArray()) mismatch("a tensor");
  const auto in = value.isTensor() ? value.getTensor() : value.getArray();
  const auto type = static_cast<dtype>(in.getDtype());
  buffer elements = state_->share(in.getElements());
  if (!is_aligned(elements.data(), tensor_alignment)) elements = buffer::copy_of(elements.span());

  std::vector<std::int64_t> shape;
  for (const std::int64_t extent : in.getShape()) shape.push_back(extent);
  if (value.isArray()) shape = {static_cast<std::int64_t>(elements.size() / size_of(type))};
  any_tensor stored{type, std::move(shape), std::move(elements)};
  if (in.getColumnMajor() == is_column_major || stored.shape().size() < 2) return stored;
  const auto rows = static_cast<std::size_t>(stored.shape()[is_column_major ? 0 : 1]);
  const auto columns = static_cast<std::size_t>(stored.shape()[is_column_major ? 1 : 0]);
  return {type, stored.shape(), transposed(inside_of(stored), rows, columns)};
}

std::shared_ptr<void> reader::shared(const void* type, function_ref<std::shared_ptr<void>()> read) const {
  const std::uint32_t label = slot(cursor_).getLabel();
  if (label == 0) return read();
  const auto [found, is_new] = state_->shared.try_emplace({label, type});
  if (is_new) found->second = read();
  if (!found->second) throw input_error{"damaged encoding: shared pointers form a cycle"};
  return found->second;
}

object reader::ref() const {
  if (kind() == value_kind::none) return nullptr;
  if (kind() != value_kind::ref) mismatch("a ref");
  return state_->ref_at(slot(cursor_).getRef());
}

object reader::handle() const {
  if (kind() == value_kind::none) return nullptr;
  if (kind() != value_kind::handle) mismatch("a handle");
  return state_->ref_at(slot(cursor_).getHandle());
}

list_reader reader::list() const {
  const auto in = slot(cursor_);
  if (!in.isList() && !in.isTuple()) mismatch("a list");
  return state_->children(in.isList() ? in.getList() : in.getTuple());
}

list_reader reader::map() const {
  if (kind() != value_kind::map) mismatch("a map");
  return state_->children(slot(cursor_).getMap());
}

list_reader reader::record() const {
  if (kind() != value_kind::record) mismatch("a struct");
  return state_->children(slot(cursor_).getRecord().getFields());
}

std::string_view reader::record_names() const {
  if (kind() != value_kind::record) mismatch("a struct");
  const auto names = slot(cursor_).getRecord().getNames().asChars();
  return {names.begin(), names.size()};
}

list_reader reader::opaque() const {
  if (kind() != value_kind::opaque) mismatch("an opaque value");
  return state_->children(slot(cursor_).getOpaque().getFields());
}

std::string_view reader::description() const {
  if (kind() != value_kind::opaque) return {};
  const auto text = slot(cursor_).getOpaque().getNames().asChars();
  return {text.begin(), text.size()};
}

reader list_reader::operator[](std::size_t index) const {
  if (index >= size_) throw input_error{"damaged encoding: a list or struct is too short"};
  capnp::List<schema::Value>::Reader items;
  load_cursor(cursor_, items);
  const schema::Value::Reader item = items[static_cast<unsigned>(index)];
  if (item.getLabel() != 0) return state_->at_labelled(item);
  return state_->gathered && item.isArgument() ? state_->gathered->at(item.getArgument()) : state_->at(item);
}

const list_reader& list_reader::sized(std::size_t expected) const {
  if (size_ != expected) throw input_error{fmt::format("expected {} items, found {}", expected, size_)};
  return *this;
}

field_finder::field_finder(const reader& in, std::string_view names)
    : fields_(static_cast<std::size_t>(std::ranges::count(names, ','))) {
  if (in.kind() == value_kind::record) {
    const list_reader stored = in.record();
    std::string_view stored_names = in.record_names();
    for (std::size_t index = 0; index < stored.size(); ++index) {
      const std::size_t end = stored_names.find(',');
      if (const auto position = position_among(names, stored_names.substr(0, end)))
        fields_[*position] = stored[index];
      stored_names.remove_prefix(end + 1);
    }
    return;
  }
  if (in.kind() != value_kind::map) in.mismatch("a struct");
  const list_reader pairs = in.map();
  for (std::size_t key = 0; key < pairs.size(); key += 2) {
    const std::string_view name = pairs[key].text();
    const auto position = position_among(names, name);
    if (!position)
      throw input_error{
          fmt::format("'{}' is none of the fields {}", name, names.substr(0, names.size() - 1))};
    fields_[*position] = pairs[key + 1];
  }
}

void decode_with(const zero_copy_value& encoded, function_ref<void(reader)> read) {
  if (encoded.side.empty()) return decode_with(encoded.head, read);
  std::map<std::uint64_t, buffer> side;
  for (std::uint64_t offset = 0; const buffer& each : encoded.side)
    side.emplace(std::exchange(offset, offset + round_up(each.size(), tensor_alignment)), each);
  const buffer message = buffer::copy_of(encoded.head.bytes.span());
  read_flat<schema::Value>(message.span(), [&](schema::Value::Reader root, std::size_t message_size) {
    read(decoding_state{message, message_size, encoded.head.refs, &side}.at(root));
  });
}

void decode_with(const value& encoded, function_ref<void(reader)> read) {
  decode_gathering(encoded, nullptr, [&](const reader& root) { read(stand_in_or(root)); });
}

void decode_as_written(const value& encoded, function_ref<void(reader)> read) {
  decode_gathering(encoded, nullptr, read);
}

void decode_argument_with(std::span<const value> arguments, std::size_t position,
                          function_ref<void(reader)> read) {
  if (position >= arguments.size()) return decode_with(value{}, read);
  gathered_arguments gathered{arguments};
  decode_gathering(arguments[position], &gathered, [&](const reader& root) { read(stand_in_or(root)); });
}

value value_from_bytes(std::string_view bytes) {
  return {.bytes = buffer::copy_of(bytes_of(bytes)), .size = bytes.size()};
}

}  // namespace troupe::detail
