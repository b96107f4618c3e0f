#include "execution/driver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "troupe/cluster.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::detail::datasets {
namespace {

/// Two blocks for each CPU, so that a worker has its next while the reader takes its last.
look_ahead look_ahead_for_cluster() {
  double cpus = 0;
  for (const node_info& each : nodes()) cpus += each.cpus;
  return {.blocks = std::max(look_ahead{}.blocks, static_cast<std::int64_t>(2 * cpus))};
}

}  // namespace

driver::driver(std::shared_ptr<const dag::graph> plan)
    : plan_{std::move(plan)},
      lowered_{lower(*plan_)},
      session_{session_id()},
      state_{lowered_.layout, look_ahead_for_cluster()},
      figures_(plan_->vertices.size()) {}

driver::~driver() {
  wind_down(run_state::run_stopped{});
}

void driver::open_epoch(std::int64_t epoch) {
  const std::lock_guard lock{mutex_};
  if (epoch <= open_epoch_) {
    throw input_error{fmt::format("epoch {} is over: epochs are read once each, in order", epoch)};
  }
  open_epoch_ = epoch;
}

std::optional<data::batch> driver::next_block(std::int64_t epoch) {
  const std::lock_guard lock{mutex_};
  if (failure_) std::rethrow_exception(failure_);
  if (epoch != open_epoch_) {
    throw input_error{fmt::format("epoch {} is over, since epoch {} has begun", epoch, open_epoch_)};
  }
  if (session_id() != session_) throw cancelled_error{"the job that was reading this dataset has ended"};
  try {
    if (!recorder_) recorder_.emplace(dag::history{plan_});
    feed(run_state::block_wanted{epoch});
    if (!delivered_) record();
  } catch (...) {
    failure_ = std::current_exception();
    wind_down(run_state::run_stopped{});
    throw;
  }
  return std::exchange(delivered_, std::nullopt);
}

void driver::leave_epoch(std::int64_t epoch) noexcept {
  const std::lock_guard lock{mutex_};
  wind_down(run_state::epoch_left{epoch});
}

void driver::feed(run_state::event happened) {
  for (answer_ = happened; answer_;) {
    for (const run_state::effect& effect : state_.apply(*std::exchange(answer_, std::nullopt))) {
      std::visit([this](const auto& each) { perform(each); }, effect);
    }
  }
}

void driver::wind_down(const run_state::event& happened) noexcept {
  if (state_.finished() || session_id() != session_) return;
  try {
    feed(happened);
    record();
  } catch (...) {
    // Destructors come this way and cannot throw. If the run is read again, the reader hears of it.
    if (!failure_) failure_ = std::current_exception();
  }
}

void driver::perform(const run_state::start_block& effect) {
  const auto [stage, position] = effect.block;
  std::vector<object> inputs;
  for (std::int64_t input = effect.inputs.first; input < effect.inputs.last; ++input) {
    inputs.push_back(blocks_.at({stage - 1, input}));
  }
  const row_source source = lowered_.source_of(stage, position, effect.rows);
  blocks_.emplace(effect.block, submit(block_call(source, lowered_.work[stage].maps, inputs)));
}

void driver::perform(const run_state::start_count& effect) {
  counts_.push_back(submit(count_call(blocks_.at(effect.block))));
}

void driver::perform(const run_state::await_count&) {
  answer_ = run_state::rows_counted{decode<std::int64_t>(get_value(counts_.front()))};
  counts_.pop_front();
}

void driver::perform(const run_state::deliver_block& effect) {
  delivered_ = decode<data::batch>(get_value(blocks_.at(effect.block)));
}

void driver::perform(const run_state::drop_block& effect) {
  const auto held = blocks_.extract(effect.block);
  if (!held) return;  // A failure kept it from starting.
  const object& block = held.mapped();
  if (wait_for({&block, 1}, 1, std::chrono::nanoseconds{0}).empty()) return cancel_call(block);
  figures_[lowered_.work[effect.block.stage].steps.back()].add(timing_of(block));
  figures_changed_ = true;
}

void driver::record() {
  if (!std::exchange(figures_changed_, false)) return;
  std::vector<dag::run_figures> figures = figures_;
  for (const stage_work& stage : lowered_.work) {
    for (const dag::vertex_index step : std::span{stage.steps}.first(stage.steps.size() - 1)) {
      figures[step].note = "fused into " + plan_->vertices[stage.steps.back()].name;
    }
  }
  recorder_->record_figures(figures);
}

}  // namespace troupe::detail::datasets
