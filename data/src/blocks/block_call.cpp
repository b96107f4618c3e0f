#include "blocks/block_call.hpp"

#include <memory>
#include <numeric>

#include "batches/row_sequence.hpp"
#include "blocks/permutation.hpp"
#include "protocol/failure.hpp"
#include "troupe/cluster.hpp"
#include "troupe/detail/line_reader.hpp"
#include "troupe/task.hpp"

namespace troupe::detail::datasets {
namespace {

struct map_step {
  function_id function{};
  std::size_t arguments = 0;
};

/// The first argument of `make_block`. The input blocks follow, and then the arguments of each map.
struct recipe {
  row_source source{};
  std::size_t inputs = 0;
  std::vector<map_step> maps{};
};

data::batch obtain(const numbered_rows& source, const row_sequence&) {
  auto ids = tensor<std::int64_t>::uninitialized({source.ids.size()});
  const auto values = ids.mutable_values();
  std::iota(values.begin(), values.end(), source.ids.first);
  return {{"id", std::move(ids)}};
}

data::batch obtain(const file_lines& source, const row_sequence&) {
  data::text_column::builder lines;
  line_reader reader{source.file};
  while (const auto line = reader.next()) {
    if (source.keep_blank || line->find_first_not_of(" \t") != std::string_view::npos) lines.push_back(*line);
  }
  return {{"text", std::move(lines).finish()}};
}

data::batch obtain(const joined_rows& source, const row_sequence& inputs) {
  const auto [first, last] = source.rows.value_or(interval{0, inputs.rows()});
  if (last > inputs.rows()) {
    throw input_error{"a block had fewer rows when it was computed again: its file or its map has changed"};
  }
  return inputs.slice(first, last);
}

data::batch obtain(const shuffled_rows& source, const row_sequence& inputs) {
  const permutation order{inputs.rows(), random_stream{source.seed}};
  return inputs.take(order.at(even_share(inputs.rows(), source.parts, source.part)));
}

/// A failure names the map, rather than the call that it is fused into.
void apply_map(const function_info& map, const invocation& call) {
  try {
    map.invoke(call);
  } catch (...) {
    throw_failure(current_failure(map.name, this_node()));
  }
}

value make_block(const invocation& call) {
  const auto steps = decode<recipe>(call.arguments.front());
  std::span<const value> unread = call.arguments.subspan(1);
  const auto next_arguments = [&](std::size_t count) {
    return std::exchange(unread, unread.subspan(count)).first(count);
  };

  row_sequence inputs;
  for (const value& input : next_arguments(steps.inputs)) inputs.push_back(decode<data::batch>(input));
  const auto rows = std::make_shared<data::batch>(
      std::visit([&](const auto& source) { return obtain(source, inputs); }, steps.source));

  std::shared_ptr<void> instance = rows;
  for (const map_step& map : steps.maps) {
    if (rows->rows() == 0) break;
    apply_map(function_of(map.function), {next_arguments(map.arguments), instance});
  }
  return encode(*rows);
}

const function_id make_block_id = register_function("troupe::data::make_block", &make_block);

std::int64_t rows_in(const data::batch& block) {
  return block.rows();
}

}  // namespace

call block_call(row_source source, std::span<const mapper> maps, std::span<const object> inputs) {
  recipe steps{.source = std::move(source), .inputs = inputs.size()};
  std::vector<argument> arguments(1);
  for (const object& input : inputs) arguments.push_back({.awaited = input});
  for (const mapper& map : maps) {
    steps.maps.push_back({map.function, map.arguments.size()});
    arguments.insert(arguments.end(), map.arguments.begin(), map.arguments.end());
  }
  arguments.front().constant = encode(steps);
  return make_task_call(make_block_id, {}, std::move(arguments));
}

call count_call(const object& block) {
  return make_task_call(function_id_of<rows_in>, {}, {argument{.awaited = block}});
}

}  // namespace troupe::detail::datasets
