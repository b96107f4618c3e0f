#include "base/values/bulk_copy.hpp"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace troupe::detail {
namespace {

constexpr std::size_t large_bytes_min = std::size_t{8} << 20;
constexpr std::size_t piece_bytes = std::size_t{1} << 20;
constexpr std::size_t threads_max = 8;

}  // namespace

part_copier::part_copier(std::size_t total_bytes) : bypasses_cache_{total_bytes >= large_bytes_min} {}

part_copier::~part_copier() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

void part_copier::copy(std::byte* to, std::span<const std::byte> from) const {
  std::size_t done = 0;
#ifdef __SSE2__
  constexpr std::size_t line = 64;
  // Strictly in order: interleaving pages, as the C library does, is four times slower on AMD's cores.
  const bool may_stream = bypasses_cache_ && reinterpret_cast<std::uintptr_t>(to) % line == 0;
  for (; may_stream && done + line <= from.size(); done += line) {
    const auto* source = reinterpret_cast<const __m128i*>(from.data() + done);
    auto* target = reinterpret_cast<__m128i*>(to + done);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) _mm_stream_si128(target + i, _mm_loadu_si128(source + i));
  }
#endif
  if (done < from.size()) std::memcpy(to + done, from.data() + done, from.size() - done);
}

void bulk_copy(std::byte* to, std::span<const std::byte> from) {
  if (from.size() < large_bytes_min) {
    if (!from.empty()) std::memcpy(to, from.data(), from.size());
    return;
  }
  // TBB prints a warning for an arena that is wider than the process's limit.
  const auto allowed = tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  tbb::task_arena arena{static_cast<int>(std::min(threads_max, allowed))};
  arena.execute([&] {
    tbb::parallel_for(std::size_t{0}, from.size(), piece_bytes, [&](std::size_t start) {
      part_copier{from.size()}.copy(to + start,
                                    from.subspan(start, std::min(piece_bytes, from.size() - start)));
    });
  });
}

}  // namespace troupe::detail
