#include "deployments/autoscaler.hpp"

#include <algorithm>
#include <cmath>

namespace troupe::detail {
namespace {

/// Load may exceed a whole number of replicas by this factor before another is added.
constexpr double tolerance = 1.05;

}  // namespace

int autoscaler::next(const deployment_options& options, int replicas, const sample& seen, deadline now) {
  const double target = options.target_load > 0 ? options.target_load.value() : options.max_ongoing.value();
  const double needed =
      std::max(std::ceil(seen.load / target / tolerance), seen.has_refusals ? replicas + 1.0 : 0);
  const int asked = static_cast<int>(std::clamp<double>(needed, options.min_replicas, options.max_replicas));
  if (asked == replicas) return trend_.reset(), replicas;

  const bool is_upward = asked > replicas;
  if (!trend_ || trend_->is_upward != is_upward) trend_ = {is_upward, now, asked};
  trend_->mildest = is_upward ? std::min(trend_->mildest, asked) : std::max(trend_->mildest, asked);
  if (now - trend_->since < (is_upward ? options.upscale_delay : options.downscale_delay)) return replicas;
  return std::exchange(trend_, {})->mildest;
}

}  // namespace troupe::detail
