#include "core/objects/unread_failures.hpp"

#include <fmt/core.h>

#include "protocol/messages/notice.hpp"

namespace troupe::detail {
namespace {

constexpr auto reporting_period = 5s;
constexpr std::size_t shown_per_period = 10;

}  // namespace

unread_failures::unread_failures(outbox& out, std::function<void()> on_drop)
    : out_{out},
      drops_{std::make_shared<release_queue<dropped_failure>>(std::move(on_drop))},
      tick_{out, reporting_period} {}

std::shared_ptr<tracked_failure> unread_failures::track(endpoint job, const value& content) {
  std::weak_ptr<tracked_failure>& known = tracked_[content.bytes.data()];
  std::shared_ptr<tracked_failure> shared = known.lock();
  if (!shared) known = shared = std::make_shared<tracked_failure>(job, content, drops_);
  return shared;
}

std::shared_ptr<tracked_failure> unread_failures::find(const value& content) const {
  const auto found = tracked_.find(content.bytes.data());
  return found == tracked_.end() ? nullptr : found->second.lock();
}

void unread_failures::report_dropped() {
  for (const auto& [job, content, is_read] : drops_->take()) {
    // A dead actor's later calls fail in the same way, so the failure may be tracked again by now.
    if (!find(content)) tracked_.erase(content.bytes.data());
    if (!is_read) report(job, content);
  }
}

void unread_failures::report_all() {
  report_dropped();
  for (const auto& [bytes, each] : tracked_) {
    const std::shared_ptr<tracked_failure> held = each.lock();
    if (held && !held->is_published && !held->is_read.exchange(true)) report(held->job, held->content);
  }
  end_period();
}

void unread_failures::report(endpoint job, const value& content) {
  const failure cause = failure_in(content);
  if (cause.intended != intent::none || cause.kind == failure_kind::cancelled) return;
  tick_.arm();
  auto& [shown, left_out] = periods_[job];
  if (shown.size() < shown_per_period && shown.emplace(cause.kind, cause.function, cause.type).second) {
    tell(job, "nobody read this error: " + explain_with_trace(cause));
  } else {
    ++left_out;
  }
}

void unread_failures::on(endpoint, const unread_failures_tick&) {
  tick_.fired();
  end_period();
}

void unread_failures::end_period() {
  for (const auto& [job, ended] : std::exchange(periods_, {})) {
    if (ended.left_out > 0)
      tell(job, fmt::format("nobody read {} more error{}", ended.left_out, ended.left_out == 1 ? "" : "s"));
  }
}

void unread_failures::tell(endpoint job, std::string text) {
  const notice news{std::move(text)};
  // A program that is ending could not wait for its own notice to come back through the node.
  job == out_.self() ? out_.remind(0ms, news) : out_.send(job, news);
}

}  // namespace troupe::detail
