#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "troupe/codec.hpp"
#include "troupe/detail/call.hpp"

namespace troupe::detail {

inline constexpr std::int64_t units_per_one = 10'000;

/// Amounts of CPUs and named resources. They are fixed-point, so that ten tenths of a CPU make exactly one.
class resource_set {
public:
  resource_set() = default;
  resource_set(double cpus, const std::map<std::string, double>& named);
  explicit resource_set(const demand& needs) : resource_set{needs.cpus, needs.resources} {}

  resource_set& operator+=(const resource_set& other);
  resource_set& operator-=(const resource_set& other);

  bool covers(const resource_set& wanted) const;
  bool overlaps(const resource_set& other) const;
  /// Whether anything but the CPUs is below zero.
  bool is_overdrawn() const;
  /// Raises each amount to the other's, where that is greater.
  void widen(const resource_set& other);

  resource_set only_cpus() const;
  /// The amounts of this set that exceed those of `other`.
  resource_set beyond(const resource_set& other) const;
  double cpus() const;
  double amount(const std::string& name) const;

  /// Such as `2 CPUs and 1 fpga`. With `scope`, names just its resources, at this set's amounts.
  std::string describe() const { return describe(*this); }
  std::string describe(const resource_set& scope) const;

  std::int64_t units_of(const std::string& name) const;

private:
  friend codec<resource_set>;

  std::map<std::string, std::int64_t> units_;
};

}  // namespace troupe::detail

template <>
struct troupe::codec<troupe::detail::resource_set> {
  using units = std::map<std::string, std::int64_t>;
  static const units& encode(const detail::resource_set& amounts) { return amounts.units_; }
  static detail::resource_set decode(units each) {
    detail::resource_set amounts;
    amounts.units_ = std::move(each);
    return amounts;
  }
};
