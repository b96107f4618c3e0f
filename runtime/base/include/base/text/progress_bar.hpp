#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "troupe/detail/call.hpp"

namespace troupe::detail {

/// One line on standard error, if that is a terminal and the run is long. It is gone when the run ends.
class progress_bar {
public:
  /// The bar shows the share of `total_steps` that is done, and the text counts `items`, such as `rows`.
  progress_bar(bool is_wanted, std::string title, std::optional<std::int64_t> total_steps, const char* items);
  progress_bar(progress_bar&&) = delete;
  ~progress_bar();

  void advance(std::int64_t steps, std::int64_t items);
  void refresh();
  /// How long a wait may last before the next `refresh`.
  timeout wait_limit() const;

private:
  using clock = std::chrono::steady_clock;

  bool is_enabled_;
  std::string title_;
  std::optional<std::int64_t> total_steps_;
  const char* item_name_;
  std::int64_t steps_ = 0;
  std::int64_t items_ = 0;
  clock::time_point started_ = clock::now();
  std::optional<clock::time_point> drawn_;
};

}  // namespace troupe::detail
