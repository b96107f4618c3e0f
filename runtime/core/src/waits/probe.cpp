#include "core/waits/probe.hpp"

#include <fmt/format.h>

#include <numeric>

namespace troupe::detail {
namespace {

constexpr std::size_t points_max = 100'000;
constexpr std::size_t labels_max = 24;

/// `labels` go round the cycle from just after the origin, and so end with the origin's own call.
std::string describe_cycle(std::vector<std::string> labels) {
  const std::string own = labels.empty() ? "this thread" : labels.back();
  if (labels.size() > labels_max) {
    labels[labels_max - 1] = fmt::format("{} more", labels.size() - labels_max);
    labels.erase(labels.begin() + labels_max, labels.end() - 1);
  }
  return fmt::format("deadlock: {} waits for {}", own, fmt::join(labels, ", which waits for "));
}

}  // namespace

probe::probe(const wait_point& origin) {
  index_of(origin);
}

std::size_t probe::index_of(const wait_point& where) {
  const auto [known, is_new] = indexes_.try_emplace(std::string{pack(where).bytes.text()}, points_.size());
  if (is_new) {
    points_.push_back({where});
    unasked_.push_back(known->second);
  }
  return known->second;
}

void probe::on_answer(const blockage& found) {
  const std::size_t asked = unasked_.back();
  unasked_.pop_back();
  if (suspicion_) {
    if (found != points_[asked].found) return unasked_.clear();
    if (unasked_.empty()) verdict_ = suspicion_;
    return;
  }
  points_[asked].found = found;
  if (is_newer_than_origin(points_[asked]) || points_.size() > points_max) return unasked_.clear();
  for (const wait_point& blocker : found.blockers) {
    const std::size_t index = index_of(blocker);
    points_[index].waiters.push_back(asked);
  }
  if (unasked_.empty()) finish_pass();
}

bool probe::is_newer_than_origin(const point& other) const {
  const auto age = [](const point& each) { return std::pair{each.found.since_ns, each.where.id}; };
  return other.where.kind == wait_kind::wait && age(other) > age(points_.front());
}

void probe::finish_pass() {
  // Searching backwards from the origin gives each point its next step on a shortest way there.
  std::vector<std::optional<std::size_t>> next(points_.size());
  std::vector<std::size_t> reached{0};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    for (const std::size_t waiter : points_[reached[i]].waiters) {
      if (next[waiter]) continue;
      next[waiter] = reached[i];
      if (waiter != 0) reached.push_back(waiter);
    }
  }
  if (!next.front() || reached.size() < points_.size()) return;

  std::vector<std::string> labels;
  for (std::size_t at = *next.front(); at != 0; at = *next[at]) {
    if (!points_[at].found.label.empty()) labels.push_back(points_[at].found.label);
  }
  suspicion_ = describe_cycle(std::move(labels));
  unasked_.resize(points_.size());
  std::iota(unasked_.begin(), unasked_.end(), 0);
}

}  // namespace troupe::detail
