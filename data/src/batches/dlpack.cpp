#include <dlpack/dlpack.h>

#include "troupe/data/interchange.hpp"
#include "troupe/detail/datasets/dtypes.hpp"

namespace troupe::data {
namespace {

struct lent_tensor {
  any_tensor numbers;
  DLManagedTensor managed{};
};

std::uint8_t code_of(dtype type) {
  constexpr std::uint8_t bool_code = 6;  // `kDLBool`, which headers before 0.8 lack.
  if (type == dtype::boolean) return bool_code;
  if (detail::datasets::is_floating(type)) return kDLFloat;
  return detail::datasets::is_unsigned(type) ? kDLUInt : kDLInt;
}

}  // namespace

DLManagedTensor* export_to_dlpack(const any_tensor& numbers) {
  auto* const held = new lent_tensor{numbers};
  DLTensor& out = held->managed.dl_tensor;
  out.data = const_cast<std::byte*>(numbers.bytes().data());
  out.device = {kDLCPU, 0};
  out.ndim = static_cast<int>(numbers.shape().size());
  out.dtype = {code_of(numbers.type()), static_cast<std::uint8_t>(8 * size_of(numbers.type())), 1};
  out.shape = const_cast<std::int64_t*>(held->numbers.shape().data());
  held->managed.manager_ctx = held;
  held->managed.deleter = [](DLManagedTensor* self) { delete static_cast<lent_tensor*>(self->manager_ctx); };
  return &held->managed;
}

}  // namespace troupe::data
