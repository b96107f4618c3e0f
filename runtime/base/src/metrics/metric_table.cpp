#include "base/metrics/metric_table.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace troupe::detail {
namespace {

std::string escaped(std::string_view text, bool is_quoted) {
  // One byte that is not UTF-8 would fail the whole scrape.
  const bool is_utf8 = simdjson::validate_utf8(text.data(), text.size());
  std::string safe;
  for (const char c : text) {
    if (c == '\\' || c == '\n' || (c == '"' && is_quoted)) safe += '\\';
    safe += c == '\n' ? 'n' : is_utf8 || static_cast<unsigned char>(c) < 0x80 ? c : '?';
  }
  return safe;
}

std::string number_text(double amount) {
  if (std::isnan(amount)) return "NaN";
  return std::isinf(amount) ? amount > 0 ? "+Inf" : "-Inf" : fmt::to_string(amount);
}

void add_line(std::string& text, const std::string& name, const metric_labels& labels, double amount) {
  text += name;
  for (char before = '{'; const auto& [label, content] : labels)
    text += fmt::format("{}{}=\"{}\"", std::exchange(before, ','), label, escaped(content, true));
  text += fmt::format("{} {}\n", labels.empty() ? "" : "}", number_text(amount));
}

void add_histogram(std::string& text, const metric_sample& sample) {
  metric_labels bucket = sample.labels;
  double so_far = 0;
  for (std::size_t i = 0; i < sample.counts.size(); ++i) {
    bucket["le"] = number_text(i < sample.bounds.size() ? sample.bounds[i] : HUGE_VAL);
    add_line(text, sample.name + "_bucket", bucket, so_far += static_cast<double>(sample.counts[i]));
  }
  add_line(text, sample.name + "_sum", sample.labels, sample.amount);
  add_line(text, sample.name + "_count", sample.labels, so_far);
}

}  // namespace

void metric_table::add(metric_sample sample) {
  auto& family = by_name_[sample.name];
  if (const auto first = family.begin();
      first != family.end() && (first->second.kind != sample.kind || first->second.bounds != sample.bounds))
    size_ -= std::exchange(family, {}).size();

  if (const auto known = family.find(sample.labels); known != family.end()) {
    metric_sample& sum = known->second;
    sum.amount = sample.amount + (sum.kind == metric_kind::gauge ? 0 : sum.amount);
    std::ranges::transform(sum.counts, sample.counts, sum.counts.begin(), std::plus{});
  } else if (size_ < series_max) {
    ++size_;
    const metric_labels labels = sample.labels;
    family.emplace(labels, std::move(sample));
  } else {
    ++refused_;
    if (family.empty()) by_name_.erase(sample.name);
  }
}

std::vector<metric_sample> metric_table::samples() const {
  std::vector<metric_sample> all;
  all.reserve(size_ + 1);
  for (const auto& [name, family] : by_name_) {
    for (const auto& [labels, each] : family) all.push_back(each);
  }
  if (refused_ > 0) {
    all.push_back({metric_kind::counter,
                   dropped_updates_name,
                   "Updates of series for which there was no room",
                   {},
                   static_cast<double>(refused_)});
  }
  return all;
}

std::string prometheus_text(const std::vector<metric_sample>& samples) {
  constexpr std::array kinds{"counter", "gauge", "histogram"};
  std::string text;
  for (std::string_view last; const metric_sample& each : samples) {
    if (std::exchange(last, each.name) != each.name) {
      text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", each.name,
                          escaped(each.help.empty() ? each.name : each.help, false),
                          kinds.at(static_cast<std::size_t>(each.kind)));
    }
    each.kind == metric_kind::histogram ? add_histogram(text, each)
                                        : add_line(text, each.name, each.labels, each.amount);
  }
  return text;
}

}  // namespace troupe::detail
