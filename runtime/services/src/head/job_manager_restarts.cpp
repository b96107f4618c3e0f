// How a job's program is started again when its node is dead.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "head/job_manager.hpp"

namespace troupe::detail {

// The job exists only once its code is stored, so the head never has a job that it cannot restart.
void job_manager::store_code(endpoint from, const job_submitted& message) {
  arriving_.emplace(message.name, message.reply);
  code_.fetch(message.code, from, [this, from, message](const code_files& files, const std::string& problem) {
    if (arriving_.erase(message.name) == 0) return;
    has_unused_code_ = true;
    try {
      if (!problem.empty()) throw error{problem};
      code_.keep(message.code, files);
    } catch (const error& cause) {
      return refuse(out_, message.reply,
                    {failure_kind::other,
                     fmt::format("the head could not keep the program for its restarts: {}", cause.what())});
    }
    add(from, message);
  });
}

void job_manager::remove_unused_code() {
  std::vector<const code_bundle*> used;
  for (const auto& [name, job] : running_) {
    if (job.restart) used.push_back(&job.restart->code);
  }
  code_.remove_all_but(used);
}

void job_manager::on(endpoint, const restarts_tick&) {
  restarts_tick_.fired();
  const bool has_node = std::ranges::any_of(nodes_, &member_status::is_alive);
  for (auto next = running_.begin(); next != running_.end();) {
    auto& [name, job] = *next++;
    if (!job.awaits_restart()) continue;
    // The next attempt must find nothing left of this one.
    const bool is_over = state_of(job.node) == member_state::dead && job.present_at.empty();
    is_over&& has_node ? restart(std::string{name}, job) : restarts_tick_.arm();
  }
}

void job_manager::restart(const std::string& name, running_job& job) {
  const job_progress next{
      .node = choose_node(job.restart->near), .restarts = job.restarts + 1, .restart = job.restart};
  try {
    // The node is told only after this is on the disk, or else the next head could start a second copy.
    history_.transact(database::durability::lasting, [&] {
      history_.set_progress(name, next);
      events_.on_states_changed(name, [](node_id) { return true; });
      note(name,
           fmt::format("the job restarts on node {} (restart {} of {}): node {}, which ran its program, "
                       "is dead",
                       to_string(next.node), next.restarts, job.max_restarts(), to_string(job.node)));
    });
  } catch (const error& cause) {
    job.end->reason += fmt::format(", and could not restart: {}", cause.what());
    job.end->with_node = false;
    store([&] { save(name); });
    return;
  }
  static_cast<job_progress&>(job) = next;
  job.node_state = state_of(job.node);
  job.may_not_be_launched = false;
  launch(name, job, job.restart->code);
}

void job_manager::on(endpoint, const program_absent& message) {
  running_job* const job = find(message.name);
  // The head that asked before may have acted on its answer.
  if (!job || message.asker != out_.self().node || !job->is_start_in_doubt()) return;
  job->may_not_be_launched = false;
  launch(message.name, *job, job->restart->code);
}

void job_manager::on(endpoint, const restarts_revoked& message) {
  store([&] {
    for (auto next = running_.begin(); next != running_.end();) {
      auto& [name, job] = *next++;
      if (!job.restart) continue;
      job.restart.reset();
      has_unused_code_ = true;
      save(std::string{name});
    }
  });
  answer(out_, message.reply, std::monostate{});
}

}  // namespace troupe::detail
