#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "launch/launcher.hpp"

namespace troupe::detail {

void launcher::require_descriptors() const {
  // Enough for the new process, and then for attached programs, commands, links and files.
  constexpr std::size_t spare_min = 28;
  // Workers that are still starting have yet to open their channels.
  const auto starting = std::ranges::count_if(
      processes_, [](const auto& each) { return each.second.worker && !each.second.connected; });
  if (!has_spare_descriptors(spare_min + 2 * static_cast<std::size_t>(starting)))
    throw overloaded_error{fmt::format("node {} {}", to_string(out_.self().node), lacks_descriptors)};
}

std::optional<memory_use> launcher::memory_shortage() {
  std::vector<int> pids;
  pids.reserve(processes_.size() + 1);
  // A private node's process is its program's, which the limit is not for.
  if (head_) pids.push_back(getpid());
  for (const auto& [number, each] : processes_) pids.push_back(each.running->pid());
  return memory_.shortage(pids, out_.now());
}

void launcher::on(endpoint, const memory_tick&) {
  memory_tick_.fired();
  if (memory_shortage()) out_.send(out_.local(port::scheduler), memory_short{});
}

void launcher::on(endpoint, const workers_described& message) {
  using enum memory_guard::loss;
  const std::optional<memory_use> shortage = memory_shortage();
  if (!shortage) return;
  std::vector<process*> owners;
  std::vector<memory_guard::candidate> candidates;
  const auto add = [&](process& each, memory_guard::loss cost) {
    owners.push_back(&each);
    candidates.push_back({each.running->pid(), cost});
  };
  std::map<endpoint, std::string> labels;
  for (const auto& [worker, label, is_retriable] : message.workers) {
    labels.emplace(worker, label);
    if (const auto found = find_worker(worker); found != processes_.end())
      add(found->second, is_retriable ? an_attempt : its_work);
  }
  for (auto& [number, each] : processes_) {
    if (!labels.contains(each.worker)) add(each, each.worker ? nothing : its_work);
  }

  const auto verdict = memory_.choose(candidates, *shortage, out_.now());
  if (!verdict) return;
  process& victim = *owners[verdict->index];
  // A victim that is slow to free its memory may be chosen again, and is not killed twice.
  if (!victim.killed_because.empty()) return;
  victim.killed_because = verdict->reason;
  victim.running->signal(SIGKILL);
  // A kill that loses work needs no notice: the user sees the call, actor or job fail.
  const memory_guard::loss cost = candidates[verdict->index].cost;
  if (cost == its_work) return;
  const std::string end = fmt::format("worker {} {}", to_string(victim.worker), verdict->reason);
  out_.send(victim.job, notice{cost == nothing ? "the idle " + end
                                               : fmt::format("{} is tried again if it has retries left: {}",
                                                             labels.at(victim.worker), end)});
}

}  // namespace troupe::detail
