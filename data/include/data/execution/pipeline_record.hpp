#pragma once

#include "troupe/data/stats.hpp"

namespace troupe::detail::datasets {

inline constexpr const char* pipeline_key_prefix = "pipeline/";

/// What a job records of the latest run of each plan, for the dashboard.
struct pipeline_record {
  struct window {
    std::int64_t number = 0;  ///< From 1, over all epochs.
    std::int64_t rows = 0;
    std::int64_t bytes = 0;
  };

  int version = 1;
  std::string title{};
  bool is_open = false;
  std::int64_t recorded_ns = 0;
  data::run_stats stats{};
  std::vector<std::vector<window>> windows{};  ///< The latest windows of each stage.
};

}  // namespace troupe::detail::datasets
