#include "troupe/drawing.hpp"

#include "binding/bound.hpp"
#include "execution/program.hpp"
#include "troupe/detail/dag/render.hpp"

namespace troupe {

using namespace detail::dag;

std::string detail::dag::draw_as(const program& plan, format as, drawing_options options) {
  if (options.stage.empty())
    options.stage = plan.stages().compiled && !options.diff ? "compiled" : "optimized";
  const bool needs_run = options.stage == "executed" || as == format::html;
  return render(needs_run ? plan.with_latest_run() : graph_record{plan.stages()}, as, options);
}

std::string detail::dag::draw_as(const bound& root, format as, const drawing_options& options) {
  if (options.stage == "executed" || as == format::html)
    return render(root.current_program()->with_latest_run(), as, options);
  const bool needs_passes = options.stage != "built" && (!options.stage.empty() || options.diff);
  return render({needs_passes ? detail::dag::optimize(root, {})->stages() : run_passes(flatten(root))}, as,
                options);
}

std::string to_dot(const any_node& root, const drawing_options& options) {
  return draw_as(*detail::inside_of(root), format::dot, options);
}

std::string to_dot(const any_plan& plan, const drawing_options& options) {
  return draw_as(detail::inside_of(plan), format::dot, options);
}

void save_drawing(const any_node& root, const std::filesystem::path& file, const drawing_options& options) {
  write_drawing(file, draw_as(*detail::inside_of(root), format_of(file), options));
}

void save_drawing(const any_plan& plan, const std::filesystem::path& file, const drawing_options& options) {
  write_drawing(file, draw_as(detail::inside_of(plan), format_of(file), options));
}

}  // namespace troupe
