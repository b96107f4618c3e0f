#pragma once

#include "base/metrics/metric_table.hpp"

namespace troupe::detail {

/// A built-in counter. Never throws: beyond the limit on series, updates are counted without labels.
series& own_counter(std::string_view name, const std::string& help, const metric_labels& labels = {});

std::vector<metric_sample> take_metric_changes();

/// The first change after each `take_metric_changes` calls `notify`, on the thread that made the change.
void on_metric_change(void (*notify)());

}  // namespace troupe::detail
