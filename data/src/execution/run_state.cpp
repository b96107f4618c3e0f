#include "execution/run_state.hpp"

#include <algorithm>
#include <utility>

#include "troupe/detail/invariant.hpp"

namespace troupe::detail::datasets {

run_state::run_state(run_layout layout, look_ahead ahead)
    : epochs_{layout.epochs}, cached_{layout.cached}, ahead_{ahead} {
  invariant(cached_.has_value() == (epochs_ != 1), "a run has a cache exactly if it has several epochs");
  const stage_layout last = layout.stages.back();
  layout.stages.push_back({intake::group, last.blocks, last.window_blocks});
  for (const stage_layout& stage : layout.stages) stages_.push_back({stage});
}

std::vector<run_state::effect> run_state::apply(const event& happened) {
  if (!finished_) std::visit([this](auto each) { on(each); }, happened);
  return std::exchange(effects_, {});
}

void run_state::on(block_wanted wanted) {
  on(epoch_left{wanted.epoch - 1});
  const stage_state& reading = stages_[reader()];
  if (finished_ || reading.spent / reading.blocks > wanted.epoch) return on(epoch_left{wanted.epoch});
  serve_reader();
}

void run_state::on(rows_counted counted) {
  const std::size_t stage = first_uncounted().value();
  std::vector<std::int64_t>& starts = stages_[stage].input_starts;
  starts.push_back(starts.back() + counted.rows);
  spend_inputs_before({stage - 1, std::ssize(starts) - 1});
  serve_reader();
}

void run_state::on(epoch_left left) {
  if (epochs_ && left.epoch + 1 >= *epochs_) return on(run_stopped{});
  stage_state& reading = stages_[reader()];
  reading.spent = std::max(reading.spent, (left.epoch + 1) * reading.blocks);
  reading.started = std::max(reading.started, reading.spent);
  spend_inputs_before({reader(), reading.spent});
}

void run_state::on(run_stopped) {
  for (std::size_t stage = reader(); stage-- > 0;) {
    drop(stage, {stage == cached_ ? 0 : stages_[stage].spent, stages_[stage].started});
  }
  finished_ = true;
}

std::optional<std::size_t> run_state::first_uncounted() const {
  for (std::size_t stage = 1; stage < reader(); ++stage) {
    const stage_state& state = stages_[stage];
    if (state.takes == intake::even_shares && std::ssize(state.input_starts) <= stages_[stage - 1].blocks) {
      return stage;
    }
  }
  return std::nullopt;
}

std::int64_t run_state::window_number(std::int64_t position) const {
  const stage_state& reading = stages_[reader()];
  return position / reading.blocks * divide_up(reading.blocks, reading.window_blocks) +
         position % reading.blocks / reading.window_blocks;
}

bool run_state::may_start(std::int64_t position) const {
  const stage_state& reading = stages_[reader()];
  return (!epochs_ || position / reading.blocks < *epochs_) && position - reading.spent < ahead_.blocks &&
         window_number(position) - window_number(reading.spent) <= ahead_.windows;
}

run_state::start_block run_state::plan_block(block_id block) const {
  const stage_state& stage = stages_[block.stage];
  if (stage.takes == intake::none) return {block};
  const stage_state& before = stages_[block.stage - 1];
  const std::int64_t index = block.position % stage.blocks;
  start_block planned{block};

  if (stage.takes == intake::even_shares) {
    const std::vector<std::int64_t>& starts = stage.input_starts;
    const interval rows = even_share(starts.back(), stage.blocks, index);
    const auto first = std::ranges::upper_bound(starts, rows.first) - 1;
    const auto last = std::lower_bound(first, starts.end(), rows.last);
    planned.inputs = {first - starts.begin(), last - starts.begin()};
    planned.rows = {rows.first - *first, rows.last - *first};
  } else {
    const std::int64_t window_start = index / stage.window_blocks * before.window_blocks;
    planned.inputs = {window_start, std::min(window_start + before.window_blocks, before.blocks)};
    if (stage.takes == intake::group) {
      planned.inputs.first += index % stage.window_blocks * stage.group_blocks;
      planned.inputs.last = std::min(planned.inputs.last, planned.inputs.first + stage.group_blocks);
    }
  }

  const std::int64_t epoch_start =
      block.stage - 1 == cached_ ? 0 : block.position / stage.blocks * before.blocks;
  planned.inputs = {epoch_start + planned.inputs.first, epoch_start + planned.inputs.last};
  return planned;
}

void run_state::serve_reader() {
  if (const auto stage = first_uncounted()) return count_inputs(*stage);
  stage_state& reading = stages_[reader()];
  while (may_start(reading.started)) start_through({reader(), reading.started});
  effects_.emplace_back(deliver_block{{reader() - 1, plan_block({reader(), reading.spent}).inputs.first}});
  ++reading.spent;
  cache_complete_ = cache_complete_ || reading.spent % reading.blocks == 0;
}

void run_state::count_inputs(std::size_t stage) {
  stage_state& state = stages_[stage];
  const std::int64_t counted = std::ssize(state.input_starts) - 1;
  while (state.counts_started < std::min(stages_[stage - 1].blocks, counted + ahead_.blocks)) {
    const block_id input{stage - 1, state.counts_started++};
    start_through(input);
    effects_.emplace_back(start_count{input});
  }
  effects_.emplace_back(await_count{});
}

void run_state::start_through(block_id last) {
  std::vector<std::int64_t> ends(last.stage + 1);
  ends[last.stage] = last.position + 1;
  for (std::size_t stage = last.stage; stage > 0 && ends[stage] > stages_[stage].started; --stage) {
    ends[stage - 1] = plan_block({stage, ends[stage] - 1}).inputs.last;
  }
  for (std::size_t stage = 0; stage <= last.stage; ++stage) {
    for (std::int64_t& next = stages_[stage].started; next < ends[stage]; ++next) {
      if (stage != reader()) effects_.emplace_back(plan_block({stage, next}));
    }
  }
}

// Goes against the flow, so that a call is cancelled before the calls that it waits for.
void run_state::spend_inputs_before(block_id needed) {
  while (needed.stage > 0 && needed.position > 0) {
    const std::size_t stage = needed.stage - 1;
    stage_state& state = stages_[stage];
    const std::int64_t spent =
        stage == cached_ && cache_complete_ ? state.blocks : plan_block(needed).inputs.first;
    if (spent <= state.spent) return;
    if (stage != cached_) drop(stage, {state.spent, std::min(spent, state.started)});
    state.spent = spent;
    state.started = std::max(state.started, spent);
    needed = {stage, spent};
  }
}

void run_state::drop(std::size_t stage, interval positions) {
  for (std::int64_t position = positions.last; position-- > positions.first;) {
    effects_.emplace_back(drop_block{{stage, position}});
  }
}

}  // namespace troupe::detail::datasets
