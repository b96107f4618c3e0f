#pragma once

#include "base/metrics/metric_table.hpp"

namespace troupe::detail {

/// One of troupe's. It never throws: past the limits, what is counted has no labels.
series& own_counter(std::string_view name, const std::string& help, const metric_labels& labels = {});

/// What this process has counted since the last time.
std::vector<metric_sample> take_metric_changes();

/// `notify` is called, on the thread that makes it, for the first change after those were taken.
void on_metric_change(void (*notify)());

}  // namespace troupe::detail
