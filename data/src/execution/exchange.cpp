#include "execution/exchange.hpp"

#include <cmath>
#include <functional>

#include "batches/ordering.hpp"
#include "execution/look_ahead.hpp"

namespace troupe::detail::datasets {
namespace {

/// One round makes a part for each pair of blocks, so more blocks than this take several rounds.
constexpr double parts_max = 64;

std::int64_t outputs_per_part(std::int64_t outputs) {
  const auto count = static_cast<double>(outputs);
  const double rounds = std::ceil(std::log2(count) / std::log2(parts_max));
  return divide_up(outputs,
                   static_cast<std::int64_t>(std::min(parts_max, std::ceil(std::pow(count, 1 / rounds)))));
}

/// Picks the boundary before each part from `all`, which has one before each output but the first.
data::batch boundaries_of_parts(const routing& all) {
  std::vector<row_index> rows;
  for (std::size_t part = 1; !all.keys.empty() && part < all.parts(); ++part)
    rows.push_back(part * all.per_part - 1);
  return take(all.boundaries, rows);
}

routing routing_within(routing all, std::size_t part) {
  const auto first = static_cast<std::int64_t>(part) * all.per_part;
  all.outputs = std::min(all.per_part, all.outputs - first);
  all.seed = random_stream{all.seed, 1, part}.bits();
  all.first_output += first;
  if (!all.keys.empty()) all.boundaries = all.boundaries.slice(first, first + all.outputs - 1);
  return all;
}

}  // namespace

block_ptr joined(const block_list& inputs) {
  if (inputs.size() == 1) return extensible(inputs.front());
  auto whole = std::make_shared<block>();
  for (const block_ptr& input : inputs)
    std::ranges::move(pieces_of(input), std::back_inserter(whole->pieces));
  return whole;
}

generator<block_ptr> exchanged(block_list inputs, routing all) {
  if (all.outputs == 1) {
    co_yield joined(std::exchange(inputs, {}));
    co_return;
  }
  all.per_part = outputs_per_part(all.outputs);
  routing routes = all;
  routes.boundaries = boundaries_of_parts(all);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    routes.seed = random_stream{all.seed, 0, i}.bits();
    inputs[i] = extensible(inputs[i]);
    inputs[i]->routes = routes;
  }
  for (std::size_t part = 0; part < all.parts(); ++part) {
    block_list gathered;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (i % all.parts() == 0) gathered.push_back(std::make_shared<block>());
      piece& taken = gathered.back()->pieces.emplace_back();
      taken.source.origin = given_rows{};
      taken.input = inputs[i];
      taken.part = part;
    }
    const routing within = routing_within(all, part);
    for (block_ptr& each : exchanged(std::move(gathered), within)) co_yield std::move(each);
  }
}

block_ptr with_step(const block_ptr& before, row_action action, stage_id stage) {
  block_ptr after = extensible(before);
  after->steps.push_back({std::move(action), stage});
  after->rows.reset();
  return after;
}

namespace {

/// `process` gives the blocks and stalls for one window.
block_stream each_window(block_stream input, std::function<block_stream(block_list, std::int64_t)> process) {
  block_list window;
  std::int64_t index = 0;
  for (item& each : input) {
    if (each.next) {
      window.push_back(std::move(each.next));
      continue;
    }
    if (each == mark::window_end && !window.empty()) {
      for (item& made : process(std::exchange(window, {}), index++)) co_yield std::move(made);
    }
    co_yield std::move(each);
  }
}

block_stream shuffle_window(block_list window, std::uint64_t seed, stage_id stage) {
  const routing all{.outputs = std::ssize(window), .seed = seed, .stage = stage};
  std::int64_t index = 0;
  for (const block_ptr& each : exchanged(std::move(window), all)) {
    const row_action shuffle = shuffle_rows{random_stream{seed, 2, index++}.bits()};
    co_yield with_step(each, shuffle, stage);
  }
}

block_stream samples_of(const block_list& window, const routing& all) {
  const row_action sample = sample_rows{all.keys};
  for (const block_ptr& each : window) {
    each->is_shared = true;
    co_yield with_step(each, sample, all.stage);
  }
}

/// Cuts the sampled keys into ranges that stand for equal numbers of rows.
data::batch choose_boundaries(std::vector<data::batch> samples, const block_list& window,
                              const routing& all) {
  std::vector<double> weights;
  double total = 0;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const auto rows = static_cast<double>(*window[i]->rows);
    weights.insert(weights.end(), samples[i].rows(), rows / static_cast<double>(samples[i].rows()));
    total += rows;
  }
  const data::batch keys = concatenate(std::move(samples));
  if (keys.rows() == 0) return {};
  const std::vector<row_index> order = sort_order(keys, all.keys);
  std::vector<row_index> chosen;
  double passed = 0;
  for (std::size_t next = 0; std::ssize(chosen) + 1 < all.outputs; chosen.push_back(order[next])) {
    const double wanted = total * static_cast<double>(chosen.size() + 1) / static_cast<double>(all.outputs);
    while (passed < wanted && next + 1 < order.size()) passed += weights[order[next++]];
  }
  return take(keys, chosen);
}

block_ptr with_aggregation(const block_ptr& before, grouping groups, bool is_final, stage_id stage) {
  aggregate_rows step{.is_final = is_final};
  std::vector<argument> arguments;
  for (std::size_t index = 0; index < groups.results.size(); ++index) {
    const std::vector<mapper> functions = std::exchange(groups.results[index].functions, {});
    if (functions.empty()) continue;
    mapper function = functions.at(is_final ? 1 : 0);
    function.label = groups.results[index].name;
    step.own[index] = step_for(function, {}, {});
    std::ranges::move(function.arguments, std::back_inserter(arguments));
  }
  step.groups = std::move(groups);
  block_ptr after = with_step(before, std::move(step), stage);
  std::ranges::move(arguments, std::back_inserter(after->step_arguments));
  return after;
}

/// Sends each range of keys to one block, which `finish` then adds a step to.
block_stream by_ranges(run& running, block_list window, routing all,
                       std::function<block_ptr(const block_ptr&)> finish) {
  if (all.outputs > 1) {
    std::vector<data::batch> samples;
    for (item& each : made_ahead(running, samples_of(window, all), need::content)) {
      if (each.next) samples.push_back(each.next->fetch());
      if (each == mark::stall) co_yield mark::stall;
    }
    all.boundaries = choose_boundaries(std::move(samples), window, all);
    if (all.boundaries.rows() == 0) all.keys.clear();
  }
  for (const block_ptr& each : exchanged(std::move(window), all)) co_yield finish(each);
}

}  // namespace

block_stream shuffled_windows(block_stream input, std::uint64_t seed, stage_id stage) {
  return each_window(std::move(input), [=](block_list window, std::int64_t index) {
    return shuffle_window(std::move(window), random_stream{seed, index}.bits(), stage);
  });
}

block_stream sorted_windows(run& running, block_stream input, const sorting& order, stage_id stage) {
  return each_window(std::move(input), [&running, order, stage](block_list window, std::int64_t) {
    routing all{.outputs = std::ssize(window), .keys = order.keys, .stage = stage};
    if (!order.keeps_groups) {
      all.keys.emplace_back(tag_column);
      for (std::int32_t tag = 0; block_ptr & each : window) each = with_step(each, tag_rows{tag++}, stage);
    }
    return by_ranges(running, std::move(window), std::move(all),
                     [=](const block_ptr& each) { return with_step(each, sort_rows{order.keys}, stage); });
  });
}

block_stream grouped_windows(run& running, block_stream input, const grouping& groups, stage_id stage) {
  return each_window(std::move(input), [&running, groups, stage](block_list window, std::int64_t) {
    routing all{.outputs = groups.keys.empty() ? 1 : std::ssize(window), .keys = groups.keys, .stage = stage};
    for (block_ptr& each : window) each = with_aggregation(each, groups, false, stage);
    return by_ranges(running, std::move(window), std::move(all),
                     [=](const block_ptr& each) { return with_aggregation(each, groups, true, stage); });
  });
}

}  // namespace troupe::detail::datasets
