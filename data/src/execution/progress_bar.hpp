#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "troupe/detail/call.hpp"

namespace troupe::detail::datasets {

/// One line on standard error, if that is a terminal and the run is long. It is gone when the run ends.
class progress_bar {
public:
  progress_bar(bool is_wanted, std::string title, std::optional<std::int64_t> total_blocks);
  progress_bar(const progress_bar&) = delete;
  progress_bar& operator=(const progress_bar&) = delete;
  ~progress_bar();

  void add_block(std::int64_t rows);
  void refresh();
  /// How long a wait may last before the next `refresh`.
  timeout patience() const;

private:
  using clock = std::chrono::steady_clock;

  bool is_enabled_;
  std::string title_;
  std::optional<std::int64_t> total_blocks_;
  std::int64_t blocks_ = 0;
  std::int64_t rows_ = 0;
  clock::time_point started_ = clock::now();
  std::optional<clock::time_point> drawn_;
};

}  // namespace troupe::detail::datasets
