#include "execution/lowering.hpp"

#include "execution/exchange.hpp"
#include "execution/joins.hpp"
#include "execution/look_ahead.hpp"
#include "execution/regrouping.hpp"
#include "troupe/detail/datasets/dtypes.hpp"
#include "troupe/detail/random.hpp"

namespace troupe::detail::datasets {
namespace {

block_ptr source_block(piece only, std::int64_t rows, std::int64_t bytes) {
  block_ptr made = block_of({std::move(only)}, rows);
  made->bytes = bytes;
  return made;
}

template <class Make>
block_stream even_blocks(std::int64_t rows, std::int64_t blocks, Make make) {
  for (std::int64_t i = 0; i < blocks; ++i) co_yield make(even_share(rows, blocks, i));
  co_yield mark::window_end;
}

block_stream numbered_blocks(range_source source, stage_id stage) {
  return even_blocks(source.rows, source.blocks, [stage](interval ids) {
    return source_block({{numbered_rows{ids}, stage}}, ids.size(), ids.size() * sizeof(std::int64_t));
  });
}

block_stream stored_blocks(const stored_source& source) {
  for (const stored_block& each : source.blocks) co_yield block_of(each);
  co_yield mark::window_end;
}

block_ptr file_block(std::vector<file_piece> files, stage_id stage) {
  std::vector<piece> pieces;
  std::optional<std::int64_t> rows;
  for (file_piece& each : files) {
    if (each.rows) rows = rows.value_or(0) + *each.rows;
    pieces.push_back({{std::move(each), stage}});
  }
  return block_of(std::move(pieces), rows);
}

block_stream file_blocks(const file_source& source, stage_id stage) {
  for (std::vector<file_piece>& files : blocks_of(source)) co_yield file_block(std::move(files), stage);
  co_yield mark::window_end;
}

block_stream given_windows(run& running, const window_source& source, stage_id stage) {
  std::uint64_t index = 0;
  for (const data::dataset& window : source.begin()) {
    const auto part = std::make_shared<running_plan>();
    part->graph = optimized(inside_of(window)).last();
    part->salt = ++index;
    part->counts_as = stage;
    for (item& each : lower(running, part, 0)) co_yield std::move(each);
  }
}

std::shared_ptr<map_pool> pool_for(const mapping& work, const mapper& map,
                                   const std::shared_ptr<pool_room>& room) {
  const actor_spec spec{.label = name_of(map),
                        .constructor = map.constructor,
                        .arguments = map.arguments,
                        .needs = work.needs,
                        .max_restarts = -1};
  return std::make_shared<map_pool>(
      spec, work.actors, work.max_actors,
      [room, needs = work.needs](int actors) { return room->reserve(needs, actors); });
}

block_stream with_claim(block_stream blocks, std::shared_ptr<void> claim, bool has_one_window) {
  for (item& each : blocks) {
    // An exchange does its work before it asks for what follows the window.
    if (has_one_window && each == mark::window_end) claim.reset();
    if (each.next && !each.next->pieces.empty()) each.next->claims.push_back(claim);
    co_yield std::move(each);
  }
  // A parameter outlives its coroutine's body.
  claim.reset();
}

/// Makes the block stream of one vertex. The plan outlives its streams, so they may point into it.
struct lowerer {
  const dag::vertex& vertex() const { return plan->graph->vertices[index]; }
  stage_id own_stage() const { return running.stage_of(*plan, index, 0); }
  lowerer input(std::size_t which = 0) const {
    return {running, plan, vertex().inputs[which].from, epoch, is_last_pass};
  }
  block_stream counted_input(std::size_t which = 0) const {
    return made_ahead(running, input(which).make(), need::rows);
  }

  block_stream make() const {
    const stage& work = datasets::stage_of(vertex());
    block_stream blocks = std::visit(*this, work.what);
    if (!work.steps.empty()) blocks = with_steps(*this, std::move(blocks));
    return claimed(std::move(blocks));
  }

  block_stream claimed(block_stream blocks) const {
    if (!is_last_pass) return blocks;
    return with_claim(std::move(blocks), running.claim(index), has_one_window());
  }

  /// Operators with two inputs take no pipelines.
  bool has_one_window() const {
    if (operation_in<windowing>(vertex()) || operation_in<window_source>(vertex())) return false;
    return vertex().inputs.size() != 1 || input().has_one_window();
  }

  block_stream operator()(const range_source& source) const { return numbered_blocks(source, own_stage()); }
  block_stream operator()(const held_source& source) const {
    return even_blocks(source.rows.rows(), source.blocks, [&source, stage = own_stage()](interval rows) {
      const data::batch part = source.rows.slice(rows.first, rows.last);
      return source_block({.source = {given_rows{}, stage}, .held = part}, part.rows(), part.bytes());
    });
  }
  block_stream operator()(const stored_source& source) const { return stored_blocks(source); }
  block_stream operator()(const file_source& source) const { return file_blocks(source, own_stage()); }
  block_stream operator()(const window_source& source) const {
    return given_windows(running, source, own_stage());
  }

  block_stream operator()(const mapping& map) const {
    return map.batch_size ? in_whole_batches(counted_input(), *map.batch_size) : input().make();
  }
  block_stream operator()(const limiting& limit) const {
    return limited(counted_input(), limit, own_stage());
  }
  block_stream operator()(const repartitioning& even) const {
    if (const auto* range = operation_in<range_source>(input().vertex()))
      return input().claimed(numbered_blocks({range->rows, even.blocks}, input().own_stage()));
    return repartitioned(counted_input(), even.blocks, own_stage());
  }
  block_stream operator()(const shuffling& shuffle) const {
    random_stream draws{shuffle.options.seed.value_or(running.seed()), plan->salt, shuffle.salt,
                        shuffle.options.same_each_epoch ? 0 : epoch};
    return shuffled_windows(input().make(), draws.bits(), own_stage());
  }
  block_stream operator()(const sorting& order) const {
    return sorted_windows(running, input().make(), order, own_stage());
  }
  block_stream operator()(const grouping& groups) const {
    return grouped_windows(running, input().make(), groups, own_stage());
  }
  block_stream operator()(const joining& join) const {
    return joined_streams(running, input(0).make(), input(1).make(), join, own_stage());
  }
  block_stream operator()(uniting) const { return united(input(0).make(), input(1).make()); }
  block_stream operator()(zipping) const { return zipped(counted_input(0), counted_input(1), own_stage()); }
  block_stream operator()(const windowing& size) const {
    return windowed(size.is_in_bytes ? made_ahead(running, input().make(), need::bytes) : input().make(),
                    size);
  }
  block_stream operator()(const repetition& repeat) const {
    lowerer once = input();
    once.epoch = 0;
    once.is_last_pass = true;
    if (repeat.epochs == 1) return once.make();
    if (!running.repeated()) running.repeated().emplace(cache{once.make()});
    return replayed(*running.repeated());
  }

  static block_stream with_steps(lowerer self, block_stream blocks) {
    std::int64_t position = 0;
    for (item& each : blocks) {
      if (each.next) each.next = self.add_steps(each.next, position++);
      co_yield std::move(each);
    }
  }

  block_ptr add_steps(block_ptr made, std::int64_t position) const {
    const stage& work = datasets::stage_of(vertex());
    const auto* map = std::get_if<mapping>(&work.what);
    if (map) {
      made = continued(made, map->actors == 0);
      made->needs = map->needs;
    }
    if (map && map->actors > 0) {
      std::shared_ptr<map_pool>& pool = plan->pools[index];
      if (!pool) pool = pool_for(*map, std::get<mapper>(work.steps.front().action), running.room());
      made->pool = pool;
      made->position = position;
    }
    for (std::size_t i = 0; i < work.steps.size(); ++i) {
      const row_step& step = work.steps[i];
      const auto seed_from = [&](std::uint64_t seed) {
        return random_stream{seed, plan->salt, step.salt, epoch, position}.bits();
      };
      const auto of_map = [&](const mapper& function) -> row_action {
        apply_map applied = step_for(function, step.rules, {seed_from(running.seed()), epoch});
        std::copy_n(function.arguments.begin(), applied.arguments, std::back_inserter(made->step_arguments));
        if (function.kind != map_kind::rows || step.rules.skips_errors) made->rows.reset();
        return applied;
      };
      const auto of_other = [&]<class Action>(Action action) -> row_action {
        if constexpr (std::same_as<Action, keep_fraction>)
          action.seed = seed_from(action.seed.value_or(running.seed()));
        if (!std::same_as<Action, keep_columns> && !std::same_as<Action, compute_column>) made->rows.reset();
        return action;
      };
      made->steps.push_back({std::visit(overloaded{of_map, of_other}, step.action),
                             running.stage_of(*plan, index, map ? i : i + 1)});
    }
    return made;
  }

  run& running;
  std::shared_ptr<running_plan> plan;
  dag::vertex_index index;
  std::int64_t epoch;
  bool is_last_pass;  ///< The run will not need the vertex again.
};

}  // namespace

block_stream lower(run& running, std::shared_ptr<running_plan> plan, std::int64_t epoch) {
  const dag::vertex_index root = plan->graph->root;
  const bool is_last_pass = plan->counts_as == no_stage && epoch + 1 == running.known().epochs;
  return lowerer{running, std::move(plan), root, epoch, is_last_pass}.make();
}

}  // namespace troupe::detail::datasets
