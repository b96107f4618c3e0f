#include "execution/run_statistics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>
#include <set>

#include "base/system.hpp"
#include "base/time.hpp"
#include "core/events/series.hpp"
#include "protocol/messages/causes.hpp"

namespace troupe::detail::datasets {
namespace {

/// Blocks finish out of order, but only within the few windows that are under way.
constexpr std::size_t windows_kept = 8;
/// A reader that waits less of the time than this is the slowest part.
constexpr double waiting_share_min = 0.2;

double seconds_in(std::chrono::nanoseconds span) {
  return std::chrono::duration<double>{span}.count();
}

std::array<series*, 3> metrics_of(const std::string& stage) {
  return {
      &own_counter("troupe_pipeline_rows", "Rows that stages of datasets put out", {{"stage", stage}}),
      &own_counter("troupe_pipeline_bytes", "Bytes that stages of datasets put out", {{"stage", stage}}),
      &own_counter("troupe_pipeline_seconds", "Time that stages of datasets ran for", {{"stage", stage}})};
}

dag::history without_payloads(dag::history stages) {
  std::map<dag::graph_ptr, dag::graph_ptr> copies;
  const auto strip = [&](dag::graph_ptr& stage) {
    dag::graph_ptr& copy = copies[stage];
    if (!copy) {
      auto bare = std::make_shared<dag::graph>(*stage);
      for (dag::vertex& each : bare->vertices) each.payload.reset();
      copy = std::move(bare);
    }
    stage = copy;
  };
  strip(stages.built);
  for (dag::history::pass& each : stages.passes) strip(each.result);
  return stages;
}

}  // namespace

run_statistics::run_statistics(const dag::history& stages, std::int64_t budget_bytes, double cpus)
    : stages_{without_payloads(stages)}, budget_bytes_{budget_bytes} {
  for (const dag::vertex& step : stages.last()->vertices) {
    first_stages_.push_back(static_cast<stage_id>(counters_.size()));
    const auto* map = operation_in<mapping>(step);
    for (const std::string& name : step.parts.empty() ? std::vector{step.name} : step.parts)
      counters_.push_back({.stats = {name},
                           .workers = map && map->actors > 0 ? map->max_actors : cpus,
                           .metrics = metrics_of(name)});
  }
  first_stages_.push_back(static_cast<stage_id>(counters_.size()));
}

void run_statistics::add_timing(stage_counters& stage, const stage_timing& timing, std::int64_t window) {
  stage.calls.duration_ns += timing.duration_ns;
  stage.stats.rows += timing.rows;
  stage.stats.bytes += timing.bytes;
  if (!stage.recent_windows.contains(window)) ++stage.windows;
  auto& [rows, bytes] = stage.recent_windows[window];
  stage.stats.window_rows = std::max(stage.stats.window_rows, rows += timing.rows);
  stage.stats.window_bytes = std::max(stage.stats.window_bytes, bytes += timing.bytes);
  if (stage.recent_windows.size() > windows_kept) stage.recent_windows.erase(stage.recent_windows.begin());
}

void run_statistics::add(const block_report& report, std::int64_t window, int retries) {
  // Updating a metric must not happen under `mutex_`, which is taken under the session's lock.
  for (const stage_timing& timing : report.timings) {
    const auto& [rows, bytes, seconds] = counters_[timing.stage].metrics;
    update(*rows, static_cast<double>(timing.rows));
    update(*bytes, static_cast<double>(timing.bytes));
    update(*seconds, std::max(0.0, seconds_in(std::chrono::nanoseconds{timing.duration_ns})));
  }
  const std::scoped_lock lock{mutex_};
  last_change_ = clock::now();
  std::set<stage_id> involved;
  for (const stage_timing& timing : report.timings) {
    stage_counters& stage = counters_[timing.stage];
    add_timing(stage, timing, window);
    if (involved.insert(timing.stage).second)
      stage.calls.add(dag::run_figures{.nodes = {report.node}, .calls = 1, .retries = retries});
  }
  for (const skipped_rows& bad : report.skipped) {
    stage_counters& stage = counters_[bad.stage];
    if (stage.stats.skipped_rows == 0) stage.first_skipped = bad.first;
    stage.stats.skipped_rows += bad.count;
  }
  if (!report.spilled || report.timings.empty()) return;
  const auto [before, after] = *report.spilled;
  std::int64_t& seen = spilled_by_node_.try_emplace(report.node, before).first->second;
  if (after > seen)
    counters_[report.timings.back().stage].stats.spilled_bytes += after - std::exchange(seen, after);
}

std::string run_statistics::on_started(const block& next) {
  std::vector<stage_id> stages;
  const auto add = [&](stage_id stage) {
    if (stage != no_stage && std::ranges::count(stages, stage) == 0) stages.push_back(stage);
  };
  for (const piece& each : next.pieces) add(each.source.stage);
  for (const block_step& each : next.steps) add(each.stage);
  if (next.routes) add(next.routes->stage);

  const std::scoped_lock lock{mutex_};
  std::string title;
  for (const stage_id each : stages) {
    counters_[each].has_started = true;
    title += (title.empty() ? "" : " → ") + counters_[each].stats.name;
  }
  return title.empty() ? "join blocks" : title;
}

void run_statistics::add_failure(stage_id stage, const std::string& message) {
  const std::scoped_lock lock{mutex_};
  if (stage != no_stage) counters_[stage].calls.add(dag::run_figures{.failures = 1, .error = message});
}

void run_statistics::set_done(dag::vertex_index vertex, bool is_done) {
  const std::scoped_lock lock{mutex_};
  done_.erase(vertex);
  if (is_done) done_.insert(vertex);
}

void run_statistics::on_ended(call_state state, std::string error) {
  const std::scoped_lock lock{mutex_};
  if (state_ != call_state::running) return;
  state_ = state;
  error_ = std::move(error);
}

void run_statistics::on_reader_waiting() {
  const std::scoped_lock lock{mutex_};
  is_reader_waiting_ = true;
}

void run_statistics::add_waiting(std::chrono::nanoseconds waited) {
  static series& total =
      own_counter("troupe_pipeline_reader_wait_seconds", "Time that readers waited for blocks");
  update(total, seconds_in(waited));
  const std::scoped_lock lock{mutex_};
  is_reader_waiting_ = false;
  waited_ += waited;
  last_change_ = clock::now();
}

data::run_stats run_statistics::stats() const {
  const std::scoped_lock lock{mutex_};
  data::run_stats whole{.seconds = seconds_in(last_change_ - started_),
                        .waiting_seconds = seconds_in(waited_),
                        .budget_bytes = budget_bytes_};
  double longest = -1;
  for (const stage_counters& stage : counters_) {
    if (stage.calls.calls == 0) continue;
    data::stage_stats& shown = whole.stages.emplace_back(stage.stats);
    shown.tasks = stage.calls.calls;
    shown.seconds = seconds_in(std::chrono::nanoseconds{stage.calls.duration_ns});
    if (shown.seconds / stage.workers <= longest) continue;
    longest = shown.seconds / stage.workers;
    whole.bottleneck = shown.name;
  }
  if (whole.waiting_seconds < waiting_share_min * whole.seconds) whole.bottleneck = "the reader";
  return whole;
}

std::vector<dag::run_figures> run_statistics::figures() const {
  const std::scoped_lock lock{mutex_};
  std::vector<dag::run_figures> all;
  for (std::size_t vertex = 0; vertex + 1 < first_stages_.size(); ++vertex) {
    const auto parts = std::span{counters_}.subspan(first_stages_[vertex],
                                                    first_stages_[vertex + 1] - first_stages_[vertex]);
    dag::run_figures& figures = all.emplace_back();
    for (const stage_counters& part : parts) {
      figures.add(part.calls);
      if (parts.size() > 1)
        figures.parts.push_back({part.calls.duration_ns, static_cast<std::uint64_t>(part.stats.bytes)});
    }
    // The parts share their tasks.
    figures.calls = parts.front().calls.calls;
    figures.retries = parts.front().calls.retries;
    figures.result_bytes = parts.back().stats.bytes;
    const call_state state = done_.contains(vertex) ? call_state::succeeded : state_;
    figures.note = figures.calls > 0                ? counted(parts.back().stats.rows, "row")
                   : state == call_state::succeeded ? "no task of its own"
                                                    : "";
    figures.state = state == call_state::failed ? call_state::interrupted
                    : state == call_state::running && figures.calls == 0 && !parts.front().has_started
                        ? call_state::waiting
                        : state;
  }
  return all;
}

dag::graph_record run_statistics::record() const {
  const std::vector<dag::run_figures> all = figures();
  return {stages_, {all.begin(), all.end()}};
}

pipeline_record run_statistics::by_window() const {
  pipeline_record made{.title = stages_.built->title, .recorded_ns = wall_clock_ns(), .stats = stats()};
  const std::scoped_lock lock{mutex_};
  made.is_open = state_ == call_state::running;
  made.state = state_;
  made.error = error_;
  for (const stage_counters& stage : counters_) {
    if (stage.calls.calls == 0) continue;
    std::vector<pipeline_record::window>& windows = made.windows.emplace_back();
    std::int64_t number = stage.windows - std::ssize(stage.recent_windows);
    for (const auto& [window, size] : stage.recent_windows)
      windows.push_back({++number, size.first, size.second});
  }
  return made;
}

std::string run_statistics::skipped_text() const {
  const std::scoped_lock lock{mutex_};
  std::string text;
  for (const stage_counters& stage : counters_) {
    if (stage.stats.skipped_rows > 0)
      text += fmt::format("troupe: {} skipped {}, such as {}\n", stage.stats.name,
                          counted(stage.stats.skipped_rows, "row"), stage.first_skipped);
  }
  return text;
}

std::string run_statistics::reader_status() const {
  const std::scoped_lock lock{mutex_};
  const std::string reader = fmt::format("the reader of the pipeline {}", stages_.built->title);
  if (is_reader_waiting_) return reader + " waits for its next block";
  return fmt::format("{} has asked for no block for {}, and only a few are made ahead of it", reader,
                     duration_text(clock::now() - last_change_));
}

std::shared_ptr<const run_statistics> latest_figures(const plan& built) {
  const std::scoped_lock lock{built.latest->mutex};
  return built.latest->figures;
}

}  // namespace troupe::detail::datasets

namespace troupe::data {

run_stats planned_rows::stats() const {
  const auto figures = latest_figures(plan());
  return figures ? figures->stats() : run_stats{};
}

const stage_stats& run_stats::operator[](std::string_view name) const {
  const auto found = std::ranges::find(stages, name, &stage_stats::name);
  if (found == stages.end()) throw input_error{fmt::format("no stage named '{}' has finished a task", name)};
  return *found;
}

std::ostream& operator<<(std::ostream& out, const run_stats& stats) {
  using detail::format_bytes;
  if (stats.bottleneck.empty()) return out << "Nothing has run.\n";
  std::size_t width = 5;
  for (const stage_stats& stage : stats.stages) width = std::max(width, stage.name.size());
  const auto print_row = [&](const std::string& name, const auto&... cells) {
    out << fmt::format("{:{}} {:>8} {:>10} {:>12} {:>10} {:>12} {:>12} {:>10}\n", name, width, cells...);
  };
  print_row("stage", "tasks", "seconds", "rows", "bytes", "window rows", "window bytes", "spilled");
  for (const stage_stats& stage : stats.stages) {
    print_row(stage.name, stage.tasks, fmt::format("{:.3f}", stage.seconds), stage.rows,
              format_bytes(stage.bytes), stage.window_rows, format_bytes(stage.window_bytes),
              format_bytes(stage.spilled_bytes));
  }
  for (const stage_stats& stage : stats.stages) {
    if (stage.skipped_rows > 0)
      out << fmt::format("{} skipped {}.\n", stage.name,
                         detail::datasets::counted(stage.skipped_rows, "row"));
  }
  return out << fmt::format("The reader waited {:.3f} s of {:.3f} s, with a budget of {}. Bottleneck: {}\n",
                            stats.waiting_seconds, stats.seconds, format_bytes(stats.budget_bytes),
                            stats.bottleneck);
}

}  // namespace troupe::data
