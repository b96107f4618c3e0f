// The random job as a client of the head's job manager.

#include "job.hpp"
#include "launcher.hpp"
#include "protocol/messages/head.hpp"

namespace troupe::simulation {

script<> random_job::submit_program(process& client) {
  const endpoint jobs = client.local(port::jobs);
  const std::string name = "job-" + std::to_string(++names_taken_);
  const program_script program{static_cast<int>(world_.below(6)), static_cast<int>(world_.below(2))};
  const job_submitted submission{
      .code = {.arguments = {std::to_string(program.lines), std::to_string(program.status)}}, .name = name};
  client.request(jobs, submission);
  const bool is_cancelled = world_.one_in(4);
  if (is_cancelled) {
    co_await client.sleep(world_.about(5ms));
    client.request(jobs, cancel_wanted{{}, name});
  }

  std::string output;
  output_page page;
  for (bool has_more = true; has_more;) {
    const object reply = client.request(jobs, output_wanted{{}, name, page.position, true});
    page = decode<output_page>(co_await client.get(nullptr, reply));
    has_more = !page.pieces.empty();
    for (const auto& [stream, bytes] : page.pieces) {
      // The head says so on standard error if the node is out of reach, and may never know more.
      stream == 1 ? void(output += bytes.text()) : void(has_more = false);
    }
  }

  std::string expected;
  for (int number = 0; number < program.lines; ++number) expected += program_script::line(number);
  require(expected.starts_with(output), "a job's output comes once and in order");
  ++seen_["jobs " + page.job.state];
  if ((is_cancelled && page.job.state == "cancelled") ||
      (faults_.lost_nodes > 0 && !cluster_->is_linked(jobs.node, page.job.node)))
    co_return {};
  require(output == expected && page.job.status == program.status,
          "a job ends with all its output and its status");
  co_return {};
}

}  // namespace troupe::simulation
