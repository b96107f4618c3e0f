#include "scheduling/cpu_limits.hpp"

namespace troupe::detail {

void cpu_limits::report(const lease_table& table) {
  std::map<endpoint, double> now;
  for (const auto& [job, cpus] : reported_) now[job] = 0;
  for (const lease& each : table.leases()) {
    if (each.wanted.job.max_cpus > 0 && each.wanted.job.program.node != out_.self().node)
      now[each.wanted.job.program] = 0;
  }
  if (now.empty()) return;
  std::map<endpoint, double> by_job = table.cpus_by_job();
  for (auto& [job, cpus] : now) {
    cpus = by_job[job];
    if (cpus != reported_[job]) out_.send(service_at(job.node, port::scheduler), cpus_held{job, cpus});
  }
  std::erase_if(now, [](const auto& each) { return each.second == 0; });
  reported_ = std::move(now);
}

double cpu_limits::cpus_elsewhere(endpoint job) const {
  double cpus = 0;
  for (auto each = received_.lower_bound({job, {}}); each != received_.end() && each->first.first == job;
       ++each) {
    cpus += each->second;
  }
  return cpus;
}

void cpu_limits::on(endpoint from, const cpus_held& message) {
  out_.send(from, watch{});
  received_[{message.job, from}] = message.cpus;
  if (message.cpus == 0) received_.erase({message.job, from});
}

void cpu_limits::on(endpoint from, const gone&) {
  std::erase_if(received_, [&](const auto& each) { return each.first.second == from; });
}

}  // namespace troupe::detail
