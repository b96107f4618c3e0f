#include "core/events/series.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>

#include "troupe/errors.hpp"

namespace troupe::detail {

class series {
public:
  explicit series(metric_sample named)
      : identity{std::move(named)},
        counts(identity.kind == metric_kind::histogram ? identity.bounds.size() + 1 : 0) {}

  const metric_sample identity;
  std::atomic<double> amount = 0;
  std::vector<std::atomic<std::uint64_t>> counts;
  std::atomic<bool> has_changed = false;
};

namespace {

constexpr std::size_t bounds_max = 100;
constexpr std::size_t text_bytes_max = 4096;

struct series_list {
  std::mutex mutex;
  std::map<std::pair<std::string, metric_labels>, series> all;
  std::atomic<void (*)()> notify = nullptr;
};

/// Never destroyed, since users' threads may count while the process exits.
series_list& known() {
  static auto* const only = new series_list;
  return *only;
}

bool is_identifier(std::string_view name) {
  const auto is_letter = [](char c) { return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  return !name.empty() && is_letter(name.front()) && !name.starts_with("__") &&
         std::ranges::all_of(name, [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); });
}

void check(const metric_sample& wanted, metric_author author) {
  const std::string& name = wanted.name;
  const auto require = [&](bool condition, std::string_view rule) {
    if (!condition) throw input_error{fmt::format("the metric '{:.100}' {}", name, rule)};
  };
  require(is_identifier(name), "needs a name of letters, digits and _ that begins with no digit");
  require(author == metric_author::troupe || !name.starts_with("troupe_"), "cannot begin with troupe_");
  for (const char* const end : {"_total", "_sum", "_count", "_bucket"})
    require(wanted.kind == metric_kind::counter || !name.ends_with(end),
            fmt::format("cannot end in {}", end));
  std::size_t bytes = name.size() + wanted.help.size();
  for (const auto& [label, content] : wanted.labels) {
    require(is_identifier(label) && label != "le", fmt::format("cannot have a label named '{:.100}'", label));
    bytes += label.size() + content.size();
  }
  require(bytes <= text_bytes_max, fmt::format("has over {} bytes of name, help and labels", text_bytes_max));
  const std::vector<double>& bounds = wanted.bounds;
  require(wanted.kind != metric_kind::histogram ||
              (!bounds.empty() && bounds.size() <= bounds_max &&
               std::ranges::all_of(bounds, [](double each) { return std::isfinite(each); }) &&
               std::ranges::adjacent_find(bounds, std::greater_equal{}) == bounds.end()),
          fmt::format("needs 1 to {} finite bounds that ascend", bounds_max));
}

}  // namespace

series& find_series(metric_kind kind, std::string_view name, const metrics::description& about,
                    const std::vector<double>& bounds, metric_author author) {
  metric_sample wanted{kind, std::string{name}, about.help, about.labels, 0, bounds};
  if (kind == metric_kind::counter && !name.empty() && !name.ends_with("_total")) wanted.name += "_total";
  check(wanted, author);

  auto& [mutex, all, notify] = known();
  const std::lock_guard lock{mutex};
  if (const auto kin = all.lower_bound({wanted.name, {}});
      kin != all.end() && kin->first.first == wanted.name &&
      (kin->second.identity.kind != kind || kin->second.identity.bounds != bounds))
    throw input_error{fmt::format("the metric '{}' is of another kind, or has other bounds", wanted.name)};
  const std::pair key{wanted.name, wanted.labels};
  const bool is_last_resort = author == metric_author::troupe && wanted.labels.empty();
  if (all.size() >= series_max && !all.contains(key) && !is_last_resort) {
    throw input_error{fmt::format("with '{}', this process would have over {} series: use fewer label values",
                                  wanted.name, series_max)};
  }
  return all.try_emplace(key, std::move(wanted)).first->second;
}

series& own_counter(std::string_view name, const std::string& help, const metric_labels& labels) try {
  return find_series(metric_kind::counter, name, {help, labels}, {}, metric_author::troupe);
} catch (const input_error&) {
  return find_series(metric_kind::counter, name, {help}, {}, metric_author::troupe);
}

void update(series& changed, double amount) {
  const metric_sample& identity = changed.identity;
  if (identity.kind == metric_kind::counter && !(amount >= 0 && std::isfinite(amount)))
    throw input_error{fmt::format("the metric '{}' cannot take {}", identity.name, amount)};
  // A loss that diverges must neither end the job nor spoil a sum for good.
  if (identity.kind == metric_kind::histogram && !std::isfinite(amount)) return;
  if (identity.kind == metric_kind::gauge) {
    changed.amount = amount;
  } else {
    changed.amount += amount;
  }
  if (identity.kind == metric_kind::histogram)
    ++changed.counts[std::ranges::lower_bound(identity.bounds, amount) - identity.bounds.begin()];
  if (changed.has_changed || changed.has_changed.exchange(true)) return;
  if (const auto notify = known().notify.load()) notify();
}

std::vector<metric_sample> take_metric_changes() {
  std::vector<metric_sample> changes;
  const std::lock_guard lock{known().mutex};
  for (auto& [key, each] : known().all) {
    if (!each.has_changed.exchange(false)) continue;
    metric_sample& change = changes.emplace_back(each.identity);
    change.amount = change.kind == metric_kind::gauge ? each.amount.load() : each.amount.exchange(0);
    for (auto& count : each.counts) change.counts.push_back(count.exchange(0));
  }
  return changes;
}

void on_metric_change(void (*notify)()) {
  known().notify = notify;
}

}  // namespace troupe::detail
