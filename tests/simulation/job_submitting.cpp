// The random job as a client of the head's job manager.

#include "job.hpp"
#include "launcher.hpp"
#include "protocol/messages/head.hpp"

namespace troupe::simulation {

script<> random_job::submit_program(process& client) {
  const endpoint jobs = client.local(port::jobs);
  const std::string name = "job-" + std::to_string(++names_taken_);
  const int max_restarts = static_cast<int>(world_.below(3));
  // A slow program is still running when its node, if that is cut off, is declared dead.
  const program_script program{static_cast<int>(world_.below(6)), static_cast<int>(world_.below(2)),
                               max_restarts > 0 && world_.one_in(2)};
  const job_submitted submission{
      .code = {.arguments = program.arguments()}, .name = name, .max_restarts = max_restarts};
  client.request(jobs, submission);
  const bool is_cancelled = world_.one_in(4);
  if (is_cancelled) {
    co_await client.sleep(world_.about(program.is_slow ? 4s : 5ms));
    client.request(jobs, cancel_wanted{{}, name});
  }

  std::vector<std::string> outputs(1);  // By attempt.
  output_page page;
  do {
    const object reply = client.request(jobs, output_wanted{{}, name, page.position, true});
    page = decode<output_page>(co_await client.get(nullptr, reply));
    for (const auto& [stream, bytes] : page.pieces) {
      if (stream == 1) outputs.back() += bytes.text();
      if (bytes.text().starts_with("troupe: the job restarts")) outputs.emplace_back();
    }
  } while (!page.pieces.empty());

  std::string expected;
  for (int attempt = 1; const std::string& output : outputs) {
    expected.clear();
    for (int number = 0; number < program.lines; ++number) expected += program_script::line(attempt, number);
    require(expected.starts_with(output), "a job's output comes once and in order");
    ++attempt;
  }
  const job_info& job = page.job;
  ++seen_["jobs " + job.state];
  seen_["job restarts"] += static_cast<std::uint64_t>(job.restarts);
  require(job.restarts == std::ssize(outputs) - 1, "a job's output tells of each restart");
  require(job.restarts <= (faults_.lost_nodes > 0 ? max_restarts : 0), "a job restarts only as allowed");
  if ((is_cancelled && job.state == "cancelled") ||
      (job.restarts == max_restarts && !cluster_->is_linked(jobs.node, job.node)))
    co_return {};
  require(outputs.back() == expected && job.status == program.status,
          "a job ends with all its output and its status");
  co_return {};
}

}  // namespace troupe::simulation
