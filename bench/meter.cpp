#include "meter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

namespace troupe::bench {
namespace {

double seconds_of(const meter::work& run) {
  const stopwatch watch;
  run();
  return watch.seconds();
}

}  // namespace

void meter::sample(const std::function<double()>& measure, std::string_view unit, int repeats) const {
  std::vector<double> samples(quick ? 1 : repeats);
  std::ranges::generate(samples, measure);
  std::ranges::sort(samples);
  const double median = (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;

  const std::string extra = variant.empty() ? "" : fmt::format(R"(, "variant": "{}")", variant);
  fmt::print(R"({{"workload": "{}", "peer": "troupe", "version": "{}", "value": {:.4g}, "unit": "{}", )"
             R"("min": {:.4g}, "max": {:.4g}, "repeats": {}, "quick": {}{}{}}})"
             "\n",
             workload, TROUPE_VERSION, median, unit, samples.front(), samples.back(), samples.size(), quick,
             extra, more);
  std::fflush(stdout);
}

void meter::rate(const work& run, double count, std::string_view unit, int repeats) const {
  run();
  sample([&] { return count / seconds_of(run); }, unit, repeats);
}

void meter::latency(const work& run, int repeats) const {
  run();
  sample([&] { return seconds_of(run) * 1e3; }, "ms", repeats);
}

void meter::loop(const work& run, std::string_view unit) const {
  const auto stretch = [&, length = quick ? 0.1 : 1.0] {
    const stopwatch watch;
    for (double calls = 1;; ++calls) {
      run();
      if (const double elapsed = watch.seconds(); elapsed >= length) return calls / elapsed;
    }
  };
  stretch();
  sample(stretch, unit);
}

}  // namespace troupe::bench
