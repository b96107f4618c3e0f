#include "troupe/detail/formats/c_data.hpp"

#include <array>
#include <utility>

namespace troupe::detail::formats {
namespace {

bool has_validity(std::string_view format) {
  return format != "n" && format != "+r" && !format.starts_with("+u");
}

/// What an `ArrowSchema` or an `ArrowArray` points to. A consumer may move a child out and keep it longer.
template <class Struct>
struct exported {
  exported(const array& column, void (*fill)(const array&, Struct*))
      : parts(column.children.size() + column.dictionary.size()) {
    for (std::size_t i = 0; i < column.children.size(); ++i) {
      fill(column.children[i], &parts[i]);
      children.push_back(&parts[i]);
    }
    if (column.dictionary.empty()) return;
    dictionary = &parts.back();
    fill(column.dictionary.front(), dictionary);
  }
  exported(exported&&) = delete;
  ~exported() {
    for (Struct& part : parts) {
      if (part.release) part.release(&part);
    }
  }

  static void release(Struct* released) {
    delete static_cast<exported*>(released->private_data);
    released->release = nullptr;
  }

  std::vector<Struct> parts;
  std::vector<Struct*> children;
  Struct* dictionary = nullptr;
  std::array<std::string, 3> texts;
  std::vector<buffer> buffers;
  std::vector<const void*> addresses;
};

std::string metadata_at(const char* start) {
  if (!start) return {};
  const char* next = start;
  const auto take_count = [&] {
    std::int32_t count = 0;
    std::memcpy(&count, std::exchange(next, next + sizeof count), sizeof count);
    return count;
  };
  for (int texts = 2 * take_count(); texts > 0; --texts) {
    const std::int32_t size = take_count();
    next += size;
  }
  return {start, next};
}

/// The C interface leaves the sizes of buffers to be worked out from the type. 0 is the validity bitmap.
std::int64_t buffer_size(const array& column, std::size_t index, const ArrowArray& values) {
  const std::int64_t rows = column.offset + column.length;
  const auto [what, width] = layout_of(column.format);
  if (index == 0 || what == layout::kind::bits) return (rows + 7) / 8;
  if (what == layout::kind::fixed) return rows * width;
  if (what != layout::kind::other) return index == 1 ? (rows + 1) * width : row_starts{column}[column.length];
  if (column.format.starts_with('v'))
    return index == 1 ? rows * 16
                      : static_cast<const std::int64_t*>(values.buffers[values.n_buffers - 1])[index - 2];
  if (column.format.starts_with("+u")) return index == 1 ? rows : rows * 4;
  return rows * (column.format == "+vL" ? 8 : 4);
}

array imported_part(const ArrowSchema& type, const ArrowArray* values,
                    const std::shared_ptr<const void>& owner) {
  array column = typed(type.format);
  column.name = type.name ? type.name : "";
  column.metadata = metadata_at(type.metadata);
  column.flags = type.flags;
  for (std::int64_t i = 0; i < type.n_children; ++i)
    column.children.push_back(
        imported_part(*type.children[i], values ? values->children[i] : nullptr, owner));
  if (type.dictionary)
    column.dictionary.push_back(
        imported_part(*type.dictionary, values ? values->dictionary : nullptr, owner));
  if (column.format.starts_with('v') || column.format.starts_with("+us")) column.buffers.resize(2);
  if (column.format.starts_with("+v") || column.format.starts_with("+ud")) column.buffers.resize(3);
  if (!values || values->length == 0) return column;

  column.length = values->length;
  column.offset = values->offset;
  // The last buffer of a view has only the sizes of the others.
  if (column.format.starts_with('v')) column.buffers.resize(values->n_buffers - 1);
  const std::size_t missing = has_validity(column.format) ? 0 : 1;
  for (std::size_t i = missing; i < column.buffers.size(); ++i) {
    const auto* bytes = static_cast<const std::byte*>(values->buffers[i - missing]);
    if (bytes && (i > 0 || values->null_count != 0))
      column.buffers[i] = {owner, {bytes, static_cast<std::size_t>(buffer_size(column, i, *values))}};
  }
  return column;
}

}  // namespace

void export_type(const array& column, ArrowSchema* out) {
  auto* const held = new exported<ArrowSchema>{column, export_type};
  held->texts = {column.format, column.name, column.metadata};
  *out = {.format = held->texts[0].c_str(),
          .name = held->texts[1].c_str(),
          .metadata = column.metadata.empty() ? nullptr : held->texts[2].data(),
          .flags = column.flags & arrow_flags,
          .n_children = std::ssize(column.children),
          .children = held->children.data(),
          .dictionary = held->dictionary,
          .release = exported<ArrowSchema>::release,
          .private_data = held};
}

void export_values(const array& column, ArrowArray* out) {
  constexpr std::int64_t uncounted = -1;
  // An empty list still has one offset.
  alignas(tensor_alignment) static constexpr std::array<std::int64_t, 8> zeros{};
  auto* const held = new exported<ArrowArray>{column, export_values};
  held->buffers = column.buffers;
  if (column.format.starts_with('v')) {
    std::vector<std::int64_t> sizes;
    for (std::size_t i = 2; i < column.buffers.size(); ++i) sizes.push_back(std::ssize(column.buffers[i]));
    held->buffers.push_back(buffer_of(std::move(sizes)));
  }
  for (std::size_t i = has_validity(column.format) ? 0 : 1; i < held->buffers.size(); ++i) {
    const void* const absent = i == 0 ? nullptr : zeros.data();
    held->addresses.push_back(held->buffers[i].empty() ? absent : held->buffers[i].data());
  }
  *out = {.length = column.length,
          .null_count = column.format == "n"      ? column.length
                        : column.may_have_nulls() ? uncounted
                                                  : 0,
          .offset = column.offset,
          .n_buffers = std::ssize(held->addresses),
          .n_children = std::ssize(column.children),
          .buffers = held->addresses.data(),
          .children = held->children.data(),
          .dictionary = held->dictionary,
          .release = exported<ArrowArray>::release,
          .private_data = held};
}

array imported(ArrowSchema* type, ArrowArray* values) {
  const std::unique_ptr<ArrowSchema, void (*)(ArrowSchema*)> released{type, type->release};
  if (!values) return imported_part(*type, nullptr, nullptr);
  const std::shared_ptr<ArrowArray> owner{new ArrowArray{*values}, [](ArrowArray* moved) {
                                            moved->release(moved);
                                            delete moved;
                                          }};
  values->release = nullptr;
  return imported_part(*type, owner.get(), owner);
}

}  // namespace troupe::detail::formats
