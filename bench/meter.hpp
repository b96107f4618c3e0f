#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::bench {

class stopwatch {
public:
  double seconds() const { return std::chrono::duration<double>{clock::now() - start_}.count(); }

private:
  using clock = std::chrono::steady_clock;
  clock::time_point start_ = clock::now();
};

inline void require(bool holds, const char* claim) {
  if (!holds) throw std::runtime_error{std::string{"expected that "} + claim};
}

/// Times one workload, and prints each of its figures as a line of JSON.
struct meter {
  using work = std::function<void()>;
  static constexpr int default_repeats = 5;

  /// The same meter, for one of the workload's several figures.
  meter of(std::string_view name) const { return {workload, quick, name}; }
  std::size_t repeats(int full) const { return quick ? 1 : full; }
  std::int64_t size(std::int64_t full) const { return quick ? full / 10 : full; }

  /// Prints the median of `samples`, and percentiles of the steps that they were made of, given 100.
  void report(std::vector<double> samples, std::string_view unit,
              std::vector<double> step_seconds = {}) const;
  /// Reports what `measure` returns, with no warm-up.
  void sample(const std::function<double()>& measure, std::string_view unit,
              int times = default_repeats) const;
  /// Reports units a second, where each call of `run` does `count` of them. The first call is a warm-up.
  void rate(const work& run, double count, std::string_view unit, int times = default_repeats) const;
  /// Reports the milliseconds of a call. The first one is a warm-up.
  void latency(const work& run, int times) const;
  /// Reports back-to-back calls a second, over stretches of one second. The first stretch is a warm-up.
  void loop(const work& run, std::string_view unit) const;

  std::string_view workload;
  /// One repeat at a tenth of the size.
  bool quick = false;
  std::string_view variant{};
  /// More members for the line of JSON, each after a comma.
  std::string_view more{};
};

}  // namespace troupe::bench
