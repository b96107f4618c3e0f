#include "admin/connect.hpp"
#include "admin/explain.hpp"
#include "admin/survey.hpp"
#include "commands.hpp"
#include "protocol/messages/scheduling.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

/// Long, since a process reads its own debug information for its first stack trace.
constexpr auto stack_wait_limit = 10s;

/// Returns false for a worker that is idle, or has ended.
bool print_process(head_client& head, endpoint process, const std::string& job) {
  const std::string title = fmt::format("{} {}{}{}", process.is_worker() ? "worker" : "program",
                                        to_string(process), job.empty() ? "" : " of job ", job);
  bool has_title = false;
  try {
    const auto doing = head.ask<process_activity>(process, process_queried{}, process_wait_limit);
    if (process.is_worker() && doing.running.empty()) return false;
    fmt::print("{}, pid {}\n", title, doing.pid);
    has_title = true;
    for (const listed_call& each : doing.running) {
      fmt::print("  has been running {} ({}) for {}\n", printable(each.name), to_string(each.id),
                 duration_text(std::chrono::nanoseconds{each.age_ns}));
    }
    fmt::print("{}\n", printable(head.ask<std::string>(process, stacks_wanted{}, stack_wait_limit)));
  } catch (const timeout_error&) {
    fmt::print("{}\n\n", has_title
                             ? "  Its stacks did not come in time: something may be holding Python's GIL."
                             : title + " does not answer: it is frozen, or its machine is overloaded");
  } catch (const object_lost_error&) {
    return false;
  }
  return true;
}

}  // namespace

int print_stacks(const target& cluster, const std::string& id) {
  head_client head = connect(cluster);
  const std::optional<endpoint> only = parse_endpoint(id);
  const std::string job = id.empty() || only ? "" : head.ask<job_info>(port::jobs, job_wanted{{}, id}).name;
  auto names = job_names(head);
  std::map<endpoint, std::string> processes;
  for (const job_info& each : head.ask<std::vector<job_info>>(port::jobs, jobs_wanted{})) {
    for (const auto& [program, name] : names) {
      if (name == each.name && !each.is_forked) processes.emplace(program, name);
    }
  }
  for (const auto& [node, some] : survey<std::vector<lease_info>>(head, port::scheduler, leases_wanted{})) {
    for (const lease_info& each : some) {
      if (each.worker) processes.emplace(each.worker, names[each.job]);
    }
  }
  bool has_any = false;
  for (const auto& [process, name] : processes) {
    if ((job.empty() || name == job) && (!only || process == *only))
      has_any |= print_process(head, process, name);
  }
  if (!has_any) fmt::print("Nothing{} is running.\n", id.empty() ? "" : " of " + id);
  return 0;
}

}  // namespace troupe::cli
