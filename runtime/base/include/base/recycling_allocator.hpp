#pragma once

#include <cstddef>
#include <memory>
#include <utility>

namespace troupe::detail {

/// For single objects that are made and freed by the thousand. Each thread keeps some that it has freed,
/// since `malloc` keeps only seven, and takes a tenth of a short call to find room for more.
template <class T>
struct recycling_allocator {
  using value_type = T;

  recycling_allocator() = default;
  template <class Other>
  explicit recycling_allocator(recycling_allocator<Other>) {}

  T* allocate(std::size_t count) {
    if (count != 1 || !first_) return std::allocator<T>{}.allocate(count);
    --kept_;
    return reinterpret_cast<T*>(std::exchange(first_, first_->next));
  }

  void deallocate(T* freed, std::size_t count) {
    thread_local const emptier at_thread_exit;
    if (count != 1 || kept_ >= kept_max) return std::allocator<T>{}.deallocate(freed, count);
    ++kept_;
    first_ = std::construct_at(reinterpret_cast<spare*>(freed), first_);
  }

  bool operator==(const recycling_allocator&) const = default;

private:
  struct spare {
    explicit spare(spare* earlier) : next{earlier} {}
    spare* next;
  };

  struct emptier {
    emptier() = default;
    emptier(emptier&&) = delete;
    ~emptier() {
      while (first_)
        std::allocator<T>{}.deallocate(reinterpret_cast<T*>(std::exchange(first_, first_->next)), 1);
      // Objects that are destroyed after this are not kept.
      kept_ = kept_max;
    }
  };

#ifdef __SANITIZE_ADDRESS__
  static constexpr std::size_t kept_max = 0;  // Reuse would hide a use after free.
#else
  static constexpr std::size_t kept_max = (std::size_t{4} << 20) / sizeof(T);
#endif
  static inline thread_local spare* first_ = nullptr;
  static inline thread_local std::size_t kept_ = 0;
};

}  // namespace troupe::detail
