#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "troupe/number.hpp"
#include "troupe/placement.hpp"

namespace troupe {

struct deployment_options {
  /// Replicas are spread over the nodes, and replaced if they die. With autoscaling, the initial number.
  number<int> replicas = 1;
  /// Reserved by each replica.
  number<double> cpus = 0;
  number<double> gpus = 0;
  number<std::int64_t> memory_bytes = 0;
  resource_amounts resources{};

  /// How many calls or batches a replica runs at once, for all its callers, each on a thread of its own.
  number<int> max_ongoing = 1;
  /// How many calls may wait at one caller or at one replica. One more fails with `overloaded_error`.
  number<int> max_queued = 100'000;

  /// The most calls of a `batched` method that run as one.
  number<int> max_batch = 32;
  /// How long a call waits for its batch to fill. By default a batch takes only the calls already queued.
  std::chrono::duration<double> batch_wait{};

  /// Setting `max_replicas` turns autoscaling on.
  number<int> min_replicas = 1;
  number<int> max_replicas = 0;
  /// The calls, running or waiting, that autoscaling aims at for each replica. The default is `max_ongoing`.
  number<double> target_load = 0;
  /// How long the load must stay too high, or too low, before the number of replicas changes.
  std::chrono::duration<double> upscale_delay{1};
  std::chrono::duration<double> downscale_delay{30};

  /// A replica is replaced if its class's `check_health()` throws, or if it does not answer in time.
  std::chrono::duration<double> health_period{10};
  std::chrono::duration<double> health_timeout{30};
  /// How long a replica that is no longer wanted has to finish its calls.
  std::chrono::duration<double> drain_timeout{60};
};

/// What `scale` changes. Giving `replicas` without a bound turns autoscaling off.
struct scaling {
  std::optional<number<int>> replicas{};
  std::optional<number<int>> max_ongoing{};
  std::optional<number<int>> max_queued{};
  std::optional<number<int>> min_replicas{};
  std::optional<number<int>> max_replicas{};
};

}  // namespace troupe
