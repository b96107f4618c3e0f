#include "dag/jobs/job_drawing.hpp"

#include "jobs/call_graph.hpp"
#include "troupe/errors.hpp"
#include "troupe/job_graph.hpp"
#include "worker/own_job.hpp"

namespace troupe {

using namespace detail::dag;

std::string detail::dag::draw_job(const job_calls& calls, format as, drawing_options options,
                                  const job_calls* against) {
  if (options.diff || (!options.stage.empty() && options.stage != "executed"))
    throw input_error{"a job's calls have no stages to show or to compare: only its DAGs and datasets do"};
  options.stage = "executed";
  const bool names_call = parse_object_id(options.root) || parse_object_id(options.around);
  if (against && (options.expand || options.critical || names_call))
    throw input_error{"two jobs can be compared only by their groups, since their calls have different ids"};
  const graph_record drawn = options.critical               ? graph_of_path(calls)
                             : options.expand || names_call ? graph_of_single_calls(calls)
                                                            : graph_of_groups(calls);
  if (!against) return render(drawn, as, options);
  const baseline other{"job " + against->activity.name, graph_of_groups(*against, &calls)};
  return render(drawn, as, options, &other);
}

job_graph::job_graph() : calls_{std::make_shared<detail::job_calls>(detail::calls_of_own_job())} {}

std::string job_graph::profile() const {
  return profile_text(*calls_);
}

std::string to_dot(const job_graph& job, const drawing_options& options) {
  return draw_job(job.calls(), format::dot, options);
}

void save_drawing(const job_graph& job, const std::filesystem::path& file, const drawing_options& options) {
  write_drawing(file, draw_job(job.calls(), format_of(file), options));
}

}  // namespace troupe
