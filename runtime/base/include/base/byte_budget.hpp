#pragma once

#include <cstdint>
#include <utility>

namespace troupe::detail {

/// Counts the bytes that a service keeps of one kind, against a limit. It must outlive its charges.
class byte_budget {
public:
  /// Returns its bytes to the budget when destroyed.
  class charge {
  public:
    charge() = default;
    charge(byte_budget& budget, std::uint64_t bytes) : used_{&budget.used_}, bytes_{bytes} {
      *used_ += bytes;
    }
    charge(charge&& other) noexcept : used_{std::exchange(other.used_, nullptr)}, bytes_{other.bytes_} {}
    charge& operator=(charge other) noexcept {
      std::swap(used_, other.used_);
      std::swap(bytes_, other.bytes_);
      return *this;
    }
    ~charge() {
      if (used_) *used_ -= bytes_;
    }

  private:
    std::uint64_t* used_ = nullptr;
    std::uint64_t bytes_ = 0;
  };

  explicit byte_budget(std::uint64_t limit) : limit_{limit} {}
  byte_budget(byte_budget&&) = delete;

  /// Up to 1 KiB is always accepted, since a refusal would take as much memory.
  bool has_room_for(std::uint64_t bytes) const { return bytes <= 1024 || used_ + bytes <= limit_; }
  std::uint64_t limit() const { return limit_; }

private:
  std::uint64_t limit_;
  std::uint64_t used_ = 0;
};

}  // namespace troupe::detail
