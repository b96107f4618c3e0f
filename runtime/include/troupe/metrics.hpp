#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::metrics {

struct description {
  std::string help{};
  std::map<std::string, std::string> labels{};
};

}  // namespace troupe::metrics

namespace troupe::detail {

enum class metric_kind : std::uint8_t { counter, gauge, histogram };
enum class metric_author : bool { user, troupe };

/// This process's part of one metric with one set of labels. It is never destroyed.
class series;

/// Throws `input_error` for a name that Prometheus would refuse, or that is taken by another kind.
series& find_series(metric_kind kind, std::string_view name, const metrics::description& about,
                    const std::vector<double>& bounds = {}, metric_author author = metric_author::user);
/// Adds, sets or observes, by its kind. Safe on any thread.
void update(series& changed, double amount);

}  // namespace troupe::detail

// Objects with one name and the same labels, in any processes and jobs, count together.
namespace troupe::metrics {

class counter {
public:
  /// `_total` is added to the name, unless it ends so.
  explicit counter(std::string_view name, const description& about = {})
      : series_{&detail::find_series(detail::metric_kind::counter, name, about)} {}

  void add(double amount = 1) const { detail::update(*series_, amount); }

private:
  detail::series* series_;
};

/// If several processes set a gauge, the last to report wins.
class gauge {
public:
  explicit gauge(std::string_view name, const description& about = {})
      : series_{&detail::find_series(detail::metric_kind::gauge, name, about)} {}

  void set(double level) const { detail::update(*series_, level); }

private:
  detail::series* series_;
};

class histogram {
public:
  /// Each bucket counts the values up to its bound. The bounds must ascend.
  histogram(std::string_view name, const std::vector<double>& bounds, const description& about = {})
      : series_{&detail::find_series(detail::metric_kind::histogram, name, about, bounds)} {}

  void observe(double seen) const { detail::update(*series_, seen); }

private:
  detail::series* series_;
};

}  // namespace troupe::metrics
