#include "meter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "base/version.hpp"

namespace troupe::bench {
namespace {

/// The seconds of each call but the first.
std::vector<double> times_of(const meter::work& run, std::size_t repeats) {
  run();
  std::vector<double> seconds(repeats);
  for (double& each : seconds) {
    const stopwatch watch;
    run();
    each = watch.seconds();
  }
  return seconds;
}

}  // namespace

void meter::report(std::vector<double> samples, std::string_view unit,
                   std::vector<double> step_seconds) const {
  std::ranges::sort(samples);
  std::ranges::sort(step_seconds);
  const double median = (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;

  std::string extra = variant.empty() ? "" : fmt::format(R"(, "variant": "{}")", variant);
  for (const std::size_t percent : {50, 99}) {
    if (step_seconds.size() < 100) break;
    extra += fmt::format(R"(, "p{}_ms": {:.4g})", percent,
                         1e3 * step_seconds[step_seconds.size() * percent / 100]);
  }
  fmt::print(R"({{"workload": "{}", "peer": "troupe", "version": "{}", "value": {:.4g}, "unit": "{}", )"
             R"("min": {:.4g}, "max": {:.4g}, "repeats": {}, "quick": {}{}{}}})"
             "\n",
             workload, TROUPE_VERSION, median, unit, samples.front(), samples.back(), samples.size(), quick,
             extra, more);
  std::fflush(stdout);
}

void meter::sample(const std::function<double()>& measure, std::string_view unit, int times) const {
  std::vector<double> samples(repeats(times));
  std::ranges::generate(samples, measure);
  report(std::move(samples), unit);
}

void meter::rate(const work& run, double count, std::string_view unit, int times) const {
  const std::vector<double> seconds = times_of(run, repeats(times));
  std::vector<double> rates = seconds;
  for (double& each : rates) each = count / each;
  report(rates, unit, seconds);
}

void meter::latency(const work& run, int times) const {
  const std::vector<double> seconds = times_of(run, repeats(times));
  std::vector<double> milliseconds = seconds;
  for (double& each : milliseconds) each *= 1e3;
  report(milliseconds, "ms", seconds);
}

void meter::loop(const work& run, std::string_view unit) const {
  std::vector<double> steps;
  const auto stretch = [&, length = quick ? 0.1 : 1.0] {
    const std::size_t first = steps.size();
    const stopwatch watch;
    double elapsed = 0;
    while (elapsed < length) {
      run();
      const double before = std::exchange(elapsed, watch.seconds());
      steps.push_back(elapsed - before);
    }
    return static_cast<double>(steps.size() - first) / elapsed;
  };
  stretch();
  std::vector<double> rates(repeats(default_repeats));
  steps.reserve(2 * rates.size() * steps.size());
  steps.clear();
  std::ranges::generate(rates, stretch);
  report(rates, unit, std::move(steps));
}

}  // namespace troupe::bench
