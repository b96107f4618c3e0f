#include "compiled_dags/resumption.hpp"

namespace troupe::detail {
namespace {

void for_each_source(const execution_plan& plan, std::size_t step, const auto& visit) {
  for (const wire& read : plan.steps[step].wires) {
    if (read.slot >= plan.inputs) visit(read.slot - plan.inputs, read.position != wire::no_argument);
  }
}

}  // namespace

resumption::resumption(const execution_plan& plan, std::span<const endpoint> workers, std::set<endpoint> dead,
                       bool is_exact)
    : plan_{plan}, workers_{workers}, dead_{std::move(dead)}, is_exact_{is_exact}, is_seen_(workers.size()) {
  std::vector<bool> is_read(workers.size());
  for (std::size_t step = 0; step < workers.size(); ++step) {
    for_each_source(plan, step, [&](std::size_t source, bool) {
      is_read[source] = true;
      if (!dead_.contains(workers[step])) is_seen_[source] = true;
    });
  }
  for (std::size_t step = 0; step < workers.size(); ++step) is_seen_[step] = is_seen_[step] || !is_read[step];
  for (const std::uint32_t slot : plan.outputs) {
    if (slot >= plan.inputs) is_seen_[slot - plan.inputs] = true;
  }
}

std::vector<step_fate> resumption::fates_in(const std::map<std::uint32_t, outcome>& known) {
  using enum step_fate;
  const std::size_t count = workers_.size();
  // A step that fed a finished one has finished too, although its result may be gone.
  std::vector<bool> has_run(count);
  std::vector<bool> is_needed(count);
  for (const std::uint32_t slot : plan_.outputs) {
    if (slot >= plan_.inputs) is_needed[slot - plan_.inputs] = true;
  }
  std::vector<step_fate> fates(count, unstarted);
  for (auto step = static_cast<std::uint32_t>(count); step-- > 0;) {
    if (known.contains(step)) has_run[step] = true;
    if (has_run[step]) fates[step] = is_needed[step] && !known.contains(step) ? in_doubt : finished;
    for_each_source(plan_, step, [&](std::size_t source, bool passes_value) {
      if (has_run[step]) has_run[source] = true;
      if (fates[step] != finished && passes_value) is_needed[source] = true;
    });
  }

  std::vector<bool> may_have_finished = has_run;
  for (std::size_t step = 0; step < count; ++step) {
    if (has_run[step] || !dead_.contains(workers_[step])) continue;
    const object_id& actor = plan_.steps[step].what.actor->id;
    bool may_have_started = !stopped_.contains(actor);
    for_each_source(plan_, step,
                    [&](std::size_t source, bool) { may_have_started &= may_have_finished[source]; });
    if (may_have_started) fates[step] = in_doubt;
    may_have_finished[step] = may_have_started && !(is_exact_ && is_seen_[step]);
    if (!may_have_started || (!may_have_finished[step] && !concurrent_.contains(actor)))
      stopped_.insert(actor);
  }
  return fates;
}

}  // namespace troupe::detail
