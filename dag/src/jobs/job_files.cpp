#include "jobs/job_files.hpp"

#include <fmt/format.h>

#include "base/system.hpp"
#include "dag/jobs/job_drawing.hpp"
#include "records/dump_files.hpp"
#include "troupe/detail/job.hpp"
#include "worker/own_job.hpp"

namespace troupe::detail::dag {
namespace {

void write_job_files(const std::filesystem::path& folder) {
  const job_calls calls = calls_of_ending_job();
  write_drawing(folder / "calls.profile.txt", profile_text(calls));
  for (const char* const ending : {"dot", "json", "html"})
    write_drawing(folder / fmt::format("calls.{}", ending), draw_job(calls, format_named(ending)));
  write_drawing(folder / "calls.svg", draw_job(calls, format::svg));
}

}  // namespace

void dump_job_at_end() {
  const std::string folder = environment_variable("TROUPE_DUMP");
  if (folder.empty() || environment_variable("TROUPE_RECORD") == "0") return;
  at_job_end([made = make_dump_folder(folder)] { write_job_files(made); });
}

}  // namespace troupe::detail::dag
