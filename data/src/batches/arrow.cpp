#include <fmt/format.h>

#include <array>
#include <memory>

#include "batches/dtypes.hpp"
#include "troupe/data/interchange.hpp"
#include "troupe/data/rows.hpp"
#include "troupe/errors.hpp"

namespace troupe::data {
namespace {

using detail::buffer;
using detail::datasets::overloaded;

/// One array in Arrow's terms.
struct layout {
  std::string name{};
  std::string format{};
  std::int64_t length = 0;
  std::vector<buffer> buffers{};  ///< The validity bitmap first.
  std::vector<layout> children{};
};

buffer packed_bits(const tensor<bool>& truths) {
  std::vector<std::uint8_t> bits((truths.size() + 7) / 8);
  for (std::size_t i = 0; i < truths.size(); ++i) bits[i / 8] |= truths[i] << i % 8;
  return buffer::copy_of(std::as_bytes(std::span{bits}));
}

layout layout_of(const named_column& column) {
  static constexpr std::array formats{"b", "c", "s", "i", "l", "C", "S", "I", "L", "e", "f", "g"};
  layout made{column.name, {}, column.values.rows(), {detail::inside_of(column.values.nulls())}};
  const auto of_numbers = [&](const any_tensor& numbers) {
    if (numbers.shape().size() > 1) {
      made.format = fmt::format("+w:{}", numbers.shape()[1]);
      made.children = {layout_of({"item", detail::datasets::lists_in(column).items()})};
    } else {
      made.format = formats.at(static_cast<std::size_t>(numbers.type()));
      made.buffers.push_back(numbers.type() == dtype::boolean ? packed_bits(numbers.as<bool>())
                                                              : detail::inside_of(numbers));
    }
  };
  std::visit(overloaded{of_numbers,
                        [&](const text_column& text) {
                          made.format = "U";
                          made.buffers.insert(made.buffers.end(),
                                              {detail::inside_of(text.offsets()), detail::inside_of(text)});
                        },
                        [&](const list_column& lists) {
                          made.format = "+L";
                          made.buffers.push_back(detail::inside_of(lists.offsets()));
                          made.children = {layout_of({"item", lists.items()})};
                        },
                        [&](const value_column&) {
                          throw input_error{
                              fmt::format("column '{}' holds whole values, which Arrow cannot", column.name)};
                        }},
             column.values.values());
  return made;
}

/// What an `ArrowSchema` or an `ArrowArray` points to. A consumer may move a child out and keep it longer.
template <class Struct>
struct owner {
  explicit owner(const layout& given)
      : name{given.name}, format{given.format}, buffers{given.buffers}, children(given.children.size()) {
    for (Struct& child : children) child_addresses.push_back(&child);
    for (const buffer& each : buffers) buffer_addresses.push_back(each.empty() ? nullptr : each.data());
  }
  owner(const owner&) = delete;
  owner& operator=(const owner&) = delete;
  ~owner() {
    for (Struct& child : children) {
      if (child.release) child.release(&child);
    }
  }

  static void release(Struct* released) {
    delete static_cast<owner*>(released->private_data);
    released->release = nullptr;
  }

  std::string name;
  std::string format;
  std::vector<buffer> buffers;
  std::vector<Struct> children;
  std::vector<Struct*> child_addresses;
  std::vector<const void*> buffer_addresses;
};

void fill(ArrowSchema& out, layout given) {
  given.buffers.clear();
  auto held = std::make_unique<owner<ArrowSchema>>(given);
  for (std::size_t i = 0; i < given.children.size(); ++i) fill(held->children[i], given.children[i]);
  out = {.format = held->format.c_str(),
         .name = held->name.c_str(),
         .metadata = nullptr,
         .flags = ARROW_FLAG_NULLABLE,
         .n_children = std::ssize(given.children),
         .children = held->child_addresses.data(),
         .dictionary = nullptr,
         .release = owner<ArrowSchema>::release,
         .private_data = held.release()};
}

void fill(ArrowArray& out, const layout& given) {
  constexpr std::int64_t uncounted = -1;
  auto held = std::make_unique<owner<ArrowArray>>(given);
  for (std::size_t i = 0; i < given.children.size(); ++i) fill(held->children[i], given.children[i]);
  out = {.length = given.length,
         .null_count = given.buffers.front().empty() ? 0 : uncounted,
         .offset = 0,
         .n_buffers = std::ssize(given.buffers),
         .n_children = std::ssize(given.children),
         .buffers = held->buffer_addresses.data(),
         .children = held->child_addresses.data(),
         .dictionary = nullptr,
         .release = owner<ArrowArray>::release,
         .private_data = held.release()};
}

}  // namespace

void export_to_arrow(const batch& rows, ArrowSchema* schema, ArrowArray* array) {
  layout whole{.format = "+s", .length = rows.rows(), .buffers = {buffer{}}};
  for (const named_column& column : rows.columns()) whole.children.push_back(layout_of(column));
  fill(*schema, whole);
  fill(*array, whole);
}

}  // namespace troupe::data
