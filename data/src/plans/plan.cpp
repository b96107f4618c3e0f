#include "plans/plan.hpp"

#include <fmt/format.h>

#include "blocks/interval.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

struct label {
  std::string name;
  std::string detail;
};

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

struct labeller {
  label operator()(const range_source& step) const { return {"range", counted(step.rows, "row")}; }
  label operator()(const text_source& step) const {
    const auto& files = *step.files;
    return {"read_text",
            files.size() == 1 ? files[0].filename().string() : counted(std::ssize(files), "file")};
  }
  label operator()(const repartitioning& step) const {
    return {"repartition", counted(step.blocks, "block")};
  }
  label operator()(const windowing& step) const { return {"window", counted(step.blocks, "block")}; }
  label operator()(const repetition& step) const {
    return {"repeat", step.epochs ? counted(*step.epochs, "epoch") : "for ever"};
  }
  label operator()(const window_shuffle& step) const {
    return {"random_shuffle_each_window", step.seed ? fmt::format("seed {}", *step.seed) : ""};
  }
  label operator()(const mapper& step) const {
    return {function_of(step.function).short_name, "map_batches"};
  }
};

struct outliner {
  void operator()(const range_source& step) {
    known = {.blocks = step.blocks, .rows = step.rows, .schema = "{id: int64}"};
  }
  void operator()(const text_source& step) {
    known = {.blocks = std::ssize(*step.files), .schema = "{text: string}"};
  }
  void operator()(const repartitioning& step) { known.blocks = step.blocks; }
  void operator()(const windowing& step) {
    known.windows = divide_up(known.blocks, step.blocks);
    known.pipeline_stages = 1;
  }
  void operator()(const repetition& step) {
    known.repeats = true;
    known.epochs = step.epochs;
  }
  void operator()(const window_shuffle&) { ++known.pipeline_stages; }
  void operator()(const mapper&) {
    known.rows.reset();
    known.schema.reset();
    if (known.pipeline_stages > 0) ++known.pipeline_stages;
  }

  outline known;
};

}  // namespace

std::shared_ptr<const dag::graph> extended(const dag::graph& plan, operation step) {
  if (plan.vertices.size() == operations_max) {
    throw input_error{fmt::format("a dataset can have at most {} operators", operations_max)};
  }
  auto [name, detail] = std::visit(labeller{}, step);
  dag::vertex added{.kind = dag::vertex_kind::dataset_operator,
                    .name = std::move(name),
                    .detail = std::move(detail),
                    .payload = std::move(step)};
  if (!plan.vertices.empty())
    added.inputs.push_back({static_cast<dag::vertex_index>(plan.vertices.size() - 1)});

  auto longer = std::make_shared<dag::graph>(plan);
  longer->add(std::move(added));
  dag::number_repeated_names(*longer);
  longer->title = longer->vertices.back().name;
  return longer;
}

const operation& operation_of(const dag::vertex& step) {
  return std::any_cast<const operation&>(step.payload);
}

outline outline_of(const dag::graph& plan) {
  outliner walk;
  for (const dag::vertex& step : plan.vertices) std::visit(walk, operation_of(step));
  return walk.known;
}

std::int64_t within(const char* what, std::int64_t given, std::int64_t least, std::int64_t most) {
  if (given < least) throw input_error{fmt::format("{} must be at least {}, not {}", what, least, given)};
  if (given > most) throw input_error{fmt::format("{} must be at most {}, not {}", what, most, given)};
  return given;
}

}  // namespace troupe::detail::datasets
