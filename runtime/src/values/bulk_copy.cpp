#include "values/bulk_copy.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace troupe::detail {
namespace {

constexpr std::size_t parallel_bytes_min = std::size_t{8} << 20;
constexpr std::size_t piece_bytes = std::size_t{1} << 20;
constexpr int threads_max = 8;

/// The C library bypasses the cache only for copies larger than any of our pieces. Going through it would
/// read every destination line before overwriting it.
void copy_past_cache(std::byte* to, std::span<const std::byte> from) {
  std::size_t done = 0;
#ifdef __SSE2__
  constexpr std::size_t line = 64;
  // Strictly in order: walking several pages abreast, as the C library does, is four times slower on AMD's
  // cores.
  const bool aligned = reinterpret_cast<std::uintptr_t>(to) % line == 0;
  for (; aligned && done + line <= from.size(); done += line) {
    const auto* source = reinterpret_cast<const __m128i*>(from.data() + done);
    auto* target = reinterpret_cast<__m128i*>(to + done);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) _mm_stream_si128(target + i, _mm_loadu_si128(source + i));
  }
  _mm_sfence();
#endif
  std::memcpy(to + done, from.data() + done, from.size() - done);
}

}  // namespace

void bulk_copy(std::byte* to, std::span<const std::byte> from) {
  if (from.size() < parallel_bytes_min) {
    if (!from.empty()) std::memcpy(to, from.data(), from.size());
    return;
  }
  tbb::task_arena arena{std::min(threads_max, tbb::this_task_arena::max_concurrency())};
  arena.execute([&] {
    tbb::parallel_for(std::size_t{0}, from.size(), piece_bytes, [&](std::size_t start) {
      copy_past_cache(to + start, from.subspan(start, std::min(piece_bytes, from.size() - start)));
    });
  });
}

}  // namespace troupe::detail
