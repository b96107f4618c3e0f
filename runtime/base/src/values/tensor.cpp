#include "troupe/tensor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "troupe/errors.hpp"

namespace troupe {
namespace {

struct dtype_facts {
  std::string_view name;
  std::size_t size;
};

constexpr std::array<dtype_facts, 12> dtypes{{{"bool", 1},
                                              {"int8", 1},
                                              {"int16", 2},
                                              {"int32", 4},
                                              {"int64", 8},
                                              {"uint8", 1},
                                              {"uint16", 2},
                                              {"uint32", 4},
                                              {"uint64", 8},
                                              {"float16", 2},
                                              {"float32", 4},
                                              {"float64", 8}}};

const dtype_facts& facts_of(dtype type) {
  const auto index = static_cast<std::size_t>(type);
  if (index >= dtypes.size()) throw input_error{fmt::format("there is no dtype number {}", index)};
  return dtypes[index];
}

std::string print(dtype type, const std::vector<std::int64_t>& shape) {
  return fmt::format("{}[{}]", name_of(type), fmt::join(shape, ", "));
}

std::size_t bytes_needed(dtype type, const std::vector<std::int64_t>& shape) {
  auto bytes = static_cast<std::int64_t>(size_of(type));
  for (const std::int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(bytes, extent, &bytes)) {
      throw input_error{fmt::format("no tensor can have the shape {}", print(type, shape))};
    }
  }
  return static_cast<std::size_t>(bytes);
}

}  // namespace

std::size_t size_of(dtype type) {
  return facts_of(type).size;
}

std::string_view name_of(dtype type) {
  return facts_of(type).name;
}

std::optional<dtype> dtype_named(std::string_view name) {
  const auto* found = std::ranges::find(dtypes, name, &dtype_facts::name);
  if (found == dtypes.end()) return std::nullopt;
  return static_cast<dtype>(found - dtypes.begin());
}

any_tensor::any_tensor(dtype type, extents shape, detail::buffer bytes)
    : type_{type}, shape_{std::move(shape.sizes)}, bytes_{std::move(bytes)} {
  if (const std::size_t needed = bytes_needed(type_, shape_); needed != bytes_.size()) {
    throw input_error{
        fmt::format("{} takes {} bytes, but {} were given", to_string(*this), needed, bytes_.size())};
  }
}

any_tensor any_tensor::uninitialized(dtype type, extents shape) {
  auto bytes = detail::buffer::allocate(bytes_needed(type, shape.sizes));
  return {type, std::move(shape), std::move(bytes)};
}

any_tensor any_tensor::zeros(dtype type, extents shape) {
  any_tensor result = uninitialized(type, std::move(shape));
  std::ranges::fill(result.mutable_bytes(), std::byte{0});
  return result;
}

any_tensor any_tensor::copy_of(dtype type, extents shape, std::span<const std::byte> bytes) {
  return {type, std::move(shape), detail::buffer::copy_of(bytes)};
}

any_tensor any_tensor::slice(std::int64_t first, std::int64_t last) const {
  if (shape_.empty() || first < 0 || first > last || last > shape_[0]) {
    throw input_error{fmt::format("{} has no rows [{}, {})", to_string(*this), first, last)};
  }
  std::vector<std::int64_t> shape = shape_;
  shape[0] = first;
  const std::size_t offset = bytes_needed(type_, shape);
  shape[0] = last - first;
  detail::buffer rows = bytes_.slice(offset, bytes_needed(type_, shape));
  return {type_, std::move(shape), std::move(rows)};
}

void any_tensor::require(dtype wanted) const {
  if (wanted != type_) {
    throw input_error{fmt::format("expected a tensor of {}, found {}", name_of(wanted), to_string(*this))};
  }
}

std::string to_string(const any_tensor& t) {
  return print(t.type(), t.shape());
}

}  // namespace troupe
