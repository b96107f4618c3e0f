#include "values/block_cache.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <list>
#include <mutex>
#include <span>

#include "base/fork.hpp"
#include "troupe/detail/buffer.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t kept_bytes_max = std::size_t{256} << 20;

class block_cache {
public:
  using block = std::span<std::byte>;

  std::byte* take(std::size_t size) {
    if (!is_forked()) {
      const std::scoped_lock lock{mutex_};
      if (const auto found = std::ranges::find(kept_, size, &block::size); found != kept_.end()) {
        std::byte* const start = found->data();
        kept_.erase(found);
        kept_bytes_ -= size;
        return start;
      }
    }
    void* const start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc{};
    ::madvise(start, size, MADV_HUGEPAGE);
    return static_cast<std::byte*>(start);
  }

  void give_back(block freed) {
    std::list<block> unwanted{freed};
    if (freed.size() <= kept_bytes_max && !is_forked()) {
      const std::scoped_lock lock{mutex_};
      kept_.splice(kept_.begin(), unwanted);
      for (kept_bytes_ += freed.size(); kept_bytes_ > kept_bytes_max; kept_bytes_ -= unwanted.back().size())
        unwanted.splice(unwanted.end(), kept_, std::prev(kept_.end()));
    }
    for (const block each : unwanted) ::munmap(each.data(), each.size());
  }

private:
  std::mutex mutex_;
  std::list<block> kept_;  ///< The latest first.
  std::size_t kept_bytes_ = 0;
};

}  // namespace

std::shared_ptr<std::byte[]> cached_block(std::size_t size) {
  static block_cache& cache = *new block_cache;  // Tensors may be freed after static objects are.
  // Four sizes to each doubling, so that a loop whose results vary a little reuses one block.
  size = round_up(size, std::bit_floor(size) / 4);
  return {cache.take(size), [size](std::byte* start) { cache.give_back({start, size}); }};
}

}  // namespace troupe::detail
