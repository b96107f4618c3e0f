#include "troupe/detail/dump.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "graph/choices.hpp"
#include "records/stored_graph.hpp"
#include "troupe/detail/dag/render.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

dag::graph graph_in(const job_record& record) {
  return dag::decode_graph(value_from_bytes(record.bytes.text()));
}

const job_record& pick_graph(const std::vector<job_record>& records, std::optional<int> number,
                             const std::string& root) {
  std::vector<const job_record*> graphs;
  for (const job_record& each : records) {
    if (each.key.starts_with(dag::graph_key_prefix)) graphs.push_back(&each);
  }
  if (graphs.empty()) throw input_error{"the job ran no graph: it executed no DAG and consumed no dataset"};
  if (!number) {
    const auto has_root = [&](const job_record* each) {
      return std::ranges::count(graph_in(*each).vertices, root, &dag::vertex::name) > 0;
    };
    const auto latest = root.empty() ? graphs.rend() : std::find_if(graphs.rbegin(), graphs.rend(), has_root);
    return latest == graphs.rend() ? *graphs.back() : **latest;
  }
  if (*number >= 1 && *number <= std::ssize(graphs)) return *graphs[*number - 1];

  std::vector<std::string> choices;
  choices.reserve(graphs.size());
  for (const job_record* each : graphs) {
    choices.push_back(fmt::format("{} ({})", choices.size() + 1, graph_in(*each).title));
  }
  throw input_error{
      fmt::format("the job has no graph {}; its graphs are {}", *number, dag::list_choices(choices))};
}

value latest_run(const std::vector<job_record>& records, const job_record& graph) {
  const auto key = fmt::format("{}{}", dag::run_key_prefix, graph.key.substr(dag::graph_key_prefix.size()));
  const auto run = std::ranges::find(records, key, &job_record::key);
  return run == records.end() ? value{} : value_from_bytes(run->bytes.text());
}

}  // namespace

std::string dump(const std::vector<job_record>& records, const dump_options& options) {
  const dag::format format = dag::format_named(options.format);
  if (options.stage != "built" && options.stage != "executed") {
    throw input_error{fmt::format("there is no stage '{}'; the stages are built, executed", options.stage)};
  }
  const job_record& record = pick_graph(records, options.graph, options.root);
  dag::graph drawn = graph_in(record);
  if (options.stage == "executed") drawn = dag::executed_stage(std::move(drawn), latest_run(records, record));
  if (!options.root.empty()) drawn = dag::rooted_at(drawn, options.root);
  return dag::render(drawn, format);
}

}  // namespace troupe::detail
