#include "execution/joins.hpp"

#include "execution/exchange.hpp"
#include "execution/look_ahead.hpp"

namespace troupe::detail::datasets {
namespace {

/// One input. Its first blocks may have been made, to learn their size.
struct join_side {
  block_stream rest;
  std::vector<std::string> keys;
  block_list blocks{};
  bool is_collected = false;
  bool is_small = false;
};

block_stream listed_blocks(block_list blocks) {
  for (block_ptr& each : blocks) co_yield std::move(each);
}

/// Takes all the blocks of a side. Yields only stalls.
block_stream collect(join_side& side) {
  for (item& each : side.rest) {
    if (each.next) side.blocks.push_back(std::move(each.next));
    if (each == mark::stall) co_yield mark::stall;
  }
  side.is_collected = true;
}

/// Makes blocks in doubling groups until their size passes `limit`. None is cancelled or made twice.
block_stream measure(run& running, join_side& side, std::int64_t limit) {
  std::int64_t bytes = 0;
  for (auto next = side.blocks.begin(); next != side.blocks.end() && bytes <= limit;) {
    const auto count = std::clamp<std::ptrdiff_t>(next - side.blocks.begin(), 1, side.blocks.end() - next);
    const block_list some{next, next + count};
    next += count;
    for (item& each : made_ahead(running, listed_blocks(some), need::bytes)) {
      if (each.next) bytes += *each.next->bytes;
      if (each == mark::stall) co_yield mark::stall;
    }
  }
  side.is_small = bytes <= limit;
}

block_stream broadcast(run& running, join_side& small, join_side& large, join_rows step, stage_id stage) {
  const block_ptr whole = small.blocks.size() == 1 ? small.blocks.front() : joined(small.blocks);
  small.blocks.clear();
  for (item& each : made_ahead(running, listed_blocks(block_list(1, whole)), need::content)) {
    if (each == mark::stall) co_yield mark::stall;
  }
  const auto with_join = [&](const block_ptr& before) {
    // What follows a join runs with the usual resources.
    block_ptr after = with_step(before->needs == demand{} ? before : continued(before), step, stage);
    after->step_arguments.push_back({.awaited = whole->results.front()});
    return after;
  };
  for (block_ptr& each : large.blocks) co_yield with_join(std::exchange(each, {}));
  if (large.is_collected) co_return;
  for (item& each : large.rest) {
    if (each.next) co_yield with_join(each.next);
    if (each == mark::stall) co_yield mark::stall;
  }
}

block_stream shuffled_join(join_side& left, join_side& right, const joining& join, stage_id stage) {
  // So that a part of the join is about as large as a block of its inputs.
  const std::int64_t outputs =
      std::max<std::int64_t>(join.options.partitions, std::ssize(left.blocks) + std::ssize(right.blocks));
  const auto parts_of = [&](join_side& side) {
    if (side.blocks.empty()) side.blocks.push_back(std::make_shared<block>());
    return exchanged(std::exchange(side.blocks, {}),
                     {.outputs = outputs, .stage = stage, .hashed = side.keys, .all_outputs = outputs});
  };
  const generator<block_ptr> right_parts = parts_of(right);
  const row_action step = join_rows{join};
  for (const block_ptr& first : parts_of(left)) {
    const block_ptr both = continued(first);
    both->first_beside = both->pieces.size();
    std::ranges::move(pieces_of(*right_parts.begin()), std::back_inserter(both->pieces));
    co_yield with_step(both, step, stage);
  }
}

}  // namespace

block_stream joined_streams(run& running, block_stream left_blocks, block_stream right_blocks,
                            const joining& join, stage_id stage) {
  join_side left{std::move(left_blocks), join.keys};
  join_side right{std::move(right_blocks), join.options.right_keys};
  const std::int64_t limit = broadcast_limit(join);
  for (join_side* const side : std::array{&right, &left}) {
    for (item& each : collect(*side)) co_yield std::move(each);
    if (!may_broadcast(join, side == &left) || limit == 0) continue;
    for (item& each : measure(running, *side, limit)) co_yield std::move(each);
    if (side->is_small) break;
  }
  join_rows step{join};
  if (left.is_small || right.is_small) step.shared = {left.is_small};
  const block_stream blocks = !step.shared ? shuffled_join(left, right, join, stage)
                                           : broadcast(running, left.is_small ? left : right,
                                                       left.is_small ? right : left, step, stage);
  for (item& each : blocks) co_yield std::move(each);
  co_yield mark::window_end;
}

}  // namespace troupe::detail::datasets
