#pragma once

#include <map>
#include <optional>

#include "protocol/messages/waits.hpp"

namespace troupe::detail {

/// Decides whether a wait must fail with a deadlock. It must if all that it depends on is blocked and depends
/// on it in turn, it is the newest such wait, and a second pass finds the same. Every wait of a cycle sees
/// the same graph, so exactly one fails.
class probe {
public:
  explicit probe(const wait_point& origin);

  /// The next point to query, or null once the probe has ended.
  const wait_point* question() const { return unasked_.empty() ? nullptr : &points_[unasked_.back()].where; }
  void on_answer(const blockage& found);

  /// The cycle in words, once the probe has ended in a deadlock.
  const std::optional<std::string>& verdict() const { return verdict_; }

private:
  struct point {
    wait_point where;
    blockage found{};
    std::vector<std::size_t> waiters{};
  };

  std::size_t index_of(const wait_point& where);
  bool is_newer_than_origin(const point& other) const;
  void finish_pass();

  std::vector<point> points_;  ///< The origin first.
  std::map<std::string, std::size_t> indexes_;
  std::vector<std::size_t> unasked_;
  std::optional<std::string> suspicion_;  ///< Set for the second pass.
  std::optional<std::string> verdict_;
};

}  // namespace troupe::detail
