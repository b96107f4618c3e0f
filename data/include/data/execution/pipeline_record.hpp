#pragma once

#include "troupe/data/stats.hpp"
#include "troupe/detail/call.hpp"

namespace troupe::detail::datasets {

inline constexpr const char* pipeline_key_prefix = "pipeline/";

/// What a job records of the latest run of each plan, for the dashboard.
struct pipeline_record {
  struct window {
    std::int64_t number = 0;  ///< From 1, over all epochs.
    std::int64_t rows = 0;
    std::int64_t bytes = 0;
  };

  /// What the reader has been given.
  struct progress {
    std::int64_t done = 0;
    std::optional<std::int64_t> total{};
  };

  int version = 1;
  std::string title{};
  bool is_open = false;
  std::int64_t recorded_ns = 0;
  data::run_stats stats{};
  std::vector<std::vector<window>> windows{};  ///< The latest windows of each stage.
  std::optional<call_state> state{};           ///< `cancelled` if its reader stopped early.
  std::string error{};
  progress rows{};
  progress blocks{};
};

}  // namespace troupe::detail::datasets
