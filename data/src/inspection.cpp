#include "data/inspection.hpp"

#include "base/ranges.hpp"
#include "execution/run_statistics.hpp"
#include "plans/outline.hpp"
#include "plans/plan.hpp"
#include "splitting/plan_codec.hpp"

namespace troupe {

using namespace detail::datasets;
namespace dag = detail::dag;

std::optional<data::batch> detail::datasets::known_columns(const plan& built) {
  return outline_of(built).no_rows;
}

std::optional<std::int64_t> detail::datasets::known_blocks(const plan& built) {
  return outline_of(built).blocks;
}

std::optional<detail::value> detail::datasets::encode_plan(const plan& built) {
  return outline_of(built).sequence ? std::nullopt : std::optional{encode(built, large_values::on_heap)};
}

detail::datasets::plan_ptr detail::datasets::decode_plan(const value& encoded) {
  return std::make_shared<const plan>(decode<plan>(encoded));
}

detail::datasets::plan_ptr detail::datasets::with_own_map(const plan& before, std::string name,
                                                          mapper function) {
  return finished_with(before, std::move(name), std::move(function));
}

detail::datasets::plan_ptr detail::datasets::with_slice(const plan& before, std::int64_t first,
                                                        std::int64_t last) {
  return extended(before, {"slice", counted(last - first, "row")},
                  {limiting{within("a slice", last - first, 0), first}});
}

std::string detail::datasets::draw_as(const plan& built, dag::format as, drawing_options options) {
  if (options.stage.empty()) options.stage = options.diff ? "optimized" : "built";
  const auto figures = options.stage == "executed" ? latest_figures(built) : nullptr;
  return dag::render(figures ? figures->record() : dag::graph_record{optimized(built)}, as, options);
}

optimization_report data::planned_rows::report() const {
  return optimized(plan()).report();
}

std::string to_dot(const data::planned_rows& rows, const drawing_options& options) {
  return draw_as(detail::inside_of(rows), dag::format::dot, options);
}

void save_drawing(const data::planned_rows& rows, const std::filesystem::path& file,
                  const drawing_options& options) {
  dag::write_drawing(file, draw_as(detail::inside_of(rows), dag::format_of(file), options));
}

}  // namespace troupe
