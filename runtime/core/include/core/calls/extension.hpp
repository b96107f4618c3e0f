#pragma once

#include <memory>

#include "core/calls/submit_queue.hpp"

namespace troupe::detail {

struct service_spec {
  port at;
  std::unique_ptr<service> (*make)(outbox&);
};

template <class Service>
service_spec service_of(port at) {
  return {at, [](outbox& out) -> std::unique_ptr<service> { return std::make_unique<Service>(out); }};
}

using queue_factory = std::unique_ptr<queue_set> (*)(caller&);

/// What a module adds to the runtime. Whoever starts a node or a process passes it in.
struct extension {
  /// For the calls that name an actor.
  queue_factory make_queues = nullptr;
  /// Every node runs these. Each answers `cause_wanted` and `unmovable_wanted`.
  std::vector<service_spec> services{};
  /// Recreates a detached thing from its recovery spec, in a program that the head starts for the purpose.
  void (*recover_detached)(std::int64_t number) = nullptr;

  std::vector<port> ports() const {
    std::vector<port> all(services.size());
    std::ranges::transform(services, all.begin(), &service_spec::at);
    return all;
  }
};

}  // namespace troupe::detail
