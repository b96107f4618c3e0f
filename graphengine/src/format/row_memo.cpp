#include "format/row_memo.hpp"

#include <sys/mman.h>

namespace troupe::graph::internal {

row_memo::row_memo() {
  constexpr std::size_t bytes = id_count * sizeof(std::uint32_t);
  void* const zeros = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (zeros == MAP_FAILED) throw std::bad_alloc{};
  ::madvise(zeros, bytes, MADV_HUGEPAGE);
  rows_.reset(static_cast<std::uint32_t*>(zeros), [](std::uint32_t* start) { ::munmap(start, bytes); });
}

}  // namespace troupe::graph::internal
