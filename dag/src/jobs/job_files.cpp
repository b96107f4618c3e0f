#include "jobs/job_files.hpp"

#include <fmt/format.h>

#include "base/system.hpp"
#include "dag/jobs/job_drawing.hpp"
#include "jobs/call_graph.hpp"
#include "records/dump_files.hpp"
#include "troupe/detail/job.hpp"
#include "worker/own_job.hpp"

namespace troupe::detail::dag {
namespace {

void write_job_files(const std::filesystem::path& folder) {
  const job_calls calls = calls_of_ending_job();
  write_drawing(folder / "calls.profile.txt", profile_text(calls));
  const graph_record groups = graph_of_groups(calls);
  for (const char* const ending : {"json", "html"})
    write_drawing(folder / fmt::format("calls.{}", ending),
                  render(groups, format_named(ending), {.stage = "executed"}));
  write_stage(folder / "calls", groups, "executed");
}

}  // namespace

void dump_job_at_end() {
  const std::string folder = environment_variable("TROUPE_DUMP");
  if (folder.empty() || environment_variable("TROUPE_RECORD") == "0") return;
  at_job_end([made = make_dump_folder(folder)] { write_job_files(made); });
}

}  // namespace troupe::detail::dag
