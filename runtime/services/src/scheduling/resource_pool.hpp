#pragma once

#include "base/resources.hpp"

namespace troupe::detail {

/// Resources, with the devices that their GPUs lie on.
struct allocation {
  resource_set amounts{};
  std::map<std::size_t, std::int64_t> gpu_units{};  ///< By the device's index.
};

/// The resources of a node or of a bundle, and what is left of them.
class resource_pool {
public:
  explicit resource_pool(const allocation& whole) : whole_{whole}, free_{whole} {}
  /// Makes a node's pool, with its GPUs numbered from 0.
  static resource_pool of_node(const resource_set& amounts);

  const resource_set& total() const { return whole_.amounts; }
  /// CPUs go below zero when workers take back what they lent.
  const resource_set& available() const { return free_.amounts; }

  /// Fractions of a GPU that lie on different devices do not add up.
  bool has_room_for(const resource_set& needs) const;
  allocation take(const resource_set& needs);
  void give_back(const allocation& taken);
  void take_back(const allocation& lent);

private:
  std::optional<std::map<std::size_t, std::int64_t>> pick_gpus(const resource_set& needs) const;

  allocation whole_;
  allocation free_;
};

}  // namespace troupe::detail
