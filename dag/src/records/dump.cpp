#include "troupe/detail/dump.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <sstream>
#include <utility>

#include "drawing/json.hpp"

#include "graph/choices.hpp"
#include "graph/stored_graph.hpp"
#include "scenes/stages.hpp"
#include "troupe/detail/dag/render.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

class graph_store {
public:
  graph_store(const std::vector<job_record>& records, const std::string& job) : records_{records} {
    for (const job_record& each : records) {
      if (each.key.starts_with(dag::graph_key_prefix)) graphs_.push_back(&each);
    }
    if (graphs_.empty())
      throw input_error{job +
                        " ran no graph: it executed no DAG and consumed no dataset. --calls draws its calls"};
  }

  std::size_t size() const { return graphs_.size(); }
  dag::history stages_at(std::size_t index) const {
    return dag::decode_stages(value_from_bytes(graphs_[index]->bytes.text()));
  }

  dag::graph_record at(std::size_t index) const {
    const auto key =
        fmt::format("{}{}", dag::run_key_prefix, graphs_[index]->key.substr(dag::graph_key_prefix.size()));
    const auto run = std::ranges::find(records_, key, &job_record::key);
    return dag::with_run(stages_at(index),
                         run == records_.end() ? value{} : value_from_bytes(run->bytes.text()));
  }

  /// The last graph whose built stage satisfies `is_wanted`.
  std::optional<dag::graph_record> last(function_ref<bool(const dag::graph&)> is_wanted) const {
    for (std::size_t index = size(); index-- > 0;) {
      dag::graph_record record = at(index);
      if (is_wanted(*record.stages.built)) return record;
    }
    return std::nullopt;
  }

  dag::graph_record pick(const dump_options& options) const {
    const std::string& name = options.drawing.root.empty() ? options.drawing.around : options.drawing.root;
    if (!options.graph) {
      auto found = last([&](const dag::graph& built) {
        return name.empty() || std::ranges::count(built.vertices, name, &dag::vertex::name) > 0;
      });
      return found ? std::move(*found) : at(size() - 1);
    }
    if (*options.graph >= 1 && std::cmp_less_equal(*options.graph, size())) return at(*options.graph - 1);
    std::vector<std::string> choices(size());
    for (std::size_t index = 0; index < size(); ++index)
      choices[index] = fmt::format("{} ({})", index + 1, stages_at(index).built->title);
    throw input_error{fmt::format("the job has no graph {}; its graphs are {}", *options.graph,
                                  dag::list_choices(choices))};
  }

private:
  const std::vector<job_record>& records_;
  std::vector<const job_record*> graphs_;
};

std::string draw(dag::graph_record drawn, const dump_options& options, const dag::baseline* against) {
  for (std::optional<dag::run_figures>& each : drawn.run) {
    if (each && options.unfinished) each->end_unfinished(*options.unfinished);
  }
  drawing_options drawing = options.drawing;
  if (drawing.stage.empty() && !drawing.diff) drawing.stage = "executed";
  return dag::render(drawn, dag::format_named(options.format), drawing, against);
}

}  // namespace

std::string dump(const std::vector<job_record>& records, const dump_options& options) {
  return draw(graph_store{records, "the job"}.pick(options), options, nullptr);
}

std::string dump_against(const std::vector<job_record>& records, const dump_options& options,
                         const std::vector<job_record>& other, const std::string& other_name) {
  const dag::graph_record drawn = graph_store{records, "the job"}.pick(options);
  const dag::graph& built = *drawn.stages.built;
  std::set<std::string_view> calls;
  for (const dag::vertex& each : built.vertices) {
    if (!each.function.empty()) calls.insert(each.name);
  }
  const graph_store shelf{other, other_name};
  auto twin = shelf.last([&](const dag::graph& each) { return each.title == built.title; });
  if (!twin)
    twin = shelf.last([&](const dag::graph& each) {
      return std::ranges::any_of(each.vertices,
                                 [&](const dag::vertex& node) { return calls.contains(node.name); });
    });
  if (!twin)
    throw input_error{
        fmt::format("{} ran no graph that has a call in common with {}", other_name, built.title)};
  const dag::baseline against{other_name, std::move(*twin)};
  return draw(drawn, options, &against);
}

std::string dump_report(const std::vector<job_record>& records, const dump_options& options) {
  const optimization_report report = graph_store{records, "the job"}.pick(options).stages.report();
  if (options.format == "json") return dag::write_json(report);
  return (std::ostringstream{} << report).str();
}

void add_live_graph(std::vector<job_record>& records, const buffer& stages,
                    const std::map<std::string, live_figures>& figures, const std::string& route) {
  const dag::graph_ptr served = dag::decode_stages(value_from_bytes(stages.text())).last();
  std::vector<dag::run_figures> all(served->vertices.size());
  for (std::size_t index = 0; index < all.size(); ++index) {
    const auto found = figures.find(served->vertices[index].name);
    if (found == figures.end()) continue;
    all[index].note = found->second.note;
    for (const std::string& node : found->second.nodes) all[index].add_node(node);
  }
  const auto input = std::ranges::find(served->vertices, dag::vertex_kind::input, &dag::vertex::kind);
  std::string& note =
      all[input == served->vertices.end() ? served->root : input - served->vertices.begin()].note;
  note = route + (note.empty() ? "" : "\n") + note;
  const std::size_t number = records.size();
  records.push_back({fmt::format("{}{}", dag::graph_key_prefix, number), stages});
  records.push_back({fmt::format("{}{}", dag::run_key_prefix, number), dag::encode_figures(all, true).bytes});
}

std::vector<graph_summary> list_graphs(const std::vector<job_record>& records) {
  const graph_store shelf{records, "the job"};
  std::vector<graph_summary> summaries;
  for (std::size_t index = 0; index < shelf.size(); ++index) {
    const dag::history stages = shelf.stages_at(index);
    graph_summary& made =
        summaries.emplace_back(graph_summary{stages.built->title, stages.built->vertices.size(),
                                             stages.last()->vertices.size(), stages.compiled != nullptr});
    for (const dag::history::pass& each : stages.passes) {
      if (each.report.status == pass_status::disabled) made.disabled_passes.push_back(each.report.name);
    }
  }
  return summaries;
}

std::size_t count_graphs(const std::vector<job_record>& records) {
  return std::ranges::count_if(
      records, [](const job_record& each) { return each.key.starts_with(dag::graph_key_prefix); });
}

}  // namespace troupe::detail
