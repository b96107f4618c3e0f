#include "head/job_manager.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>

#include "protocol/messages/objects.hpp"

namespace troupe::detail {
namespace {

using enum database::durability;

/// The other nodes of a cluster that is being started get this moment to join.
constexpr auto restart_pause = 1s;

job_info end_of(const std::string& name, const job_progress& job) {
  job_info info{.name = name,
                .state = "ended",
                .reason = job.end->reason,
                .ended_ns = job.end->at_ns,
                .restarts = job.restarts,
                .max_restarts = job.max_restarts()};
  if (job.restart && job.end->with_node && !job.is_cancelled) info.reason += ", with no restart left";
  if (job.end->status >= 0) {
    info.status = job.end->status;
    info.state = job.end->status == 0 ? "succeeded" : "failed";
  }
  if (job.is_cancelled) info.state = "cancelled";
  return info;
}

}  // namespace

job_manager::job_manager(outbox& out, const std::filesystem::path& database,
                         const std::filesystem::path& code_folder,
                         std::function<std::string(node_id)> owner_of)
    : out_{out},
      history_{database, {}},
      code_{out, code_folder},
      restarts_tick_{out, restart_pause},
      owner_of_{std::move(owner_of)} {
  for (auto& [name, progress] : history_.unfinished())
    (running_[name] = {std::move(progress)}).may_not_be_launched = true;
}

void job_manager::receive(const frame& in) {
  dispatch<bundle_piece, gone>(pieces_, in);
  code_.receive(in);

  dispatch<job_wanted, job_reported, output_wanted, job_submitted, states_changed, jobs_wanted, cancel_wanted,
           records_wanted, activity_wanted, events_wanted, metrics_wanted, bundle_piece_wanted, restarts_tick,
           restarts_revoked, gone>(*this, in);
  if (std::exchange(has_unused_code_, false)) remove_unused_code();
  for (const object_id& reply : std::exchange(started_, {})) answer(out_, reply, std::monostate{});
  for (const output_wanted& follower : std::exchange(woken_, {})) on(follower.reply.creator, follower);
}

void job_manager::store(function_ref<void()> change) {
  try {
    history_.transact(until_power_loss, [&] {
      change();
      for (const auto& [name, end] : unsaved_ends_) history_.finish(end);
    });
    unsaved_ends_.clear();
  } catch (const error& cause) {
    spdlog::error("{}", cause.what());
  }
}

void job_manager::on(endpoint from, job_submitted message) {
  code_bundle& code = message.code;
  if (from.node != out_.self().node || code.owner.empty()) code.owner = owner_of_(from.node);
  code.job_folder = message.name;
  message.max_restarts > 0 ? store_code(from, message) : add(from, std::move(message));
}

void job_manager::add(endpoint from, job_submitted message) {
  const std::string& name = message.name;
  code_bundle& code = message.code;
  job_progress progress{choose_node(message.near)};
  if (message.max_restarts > 0) progress.restart = {code, message.near, message.max_restarts};
  const job_attached entry = message.title.empty() ? job_attached{name, code.arguments, {}, code.owner}
                                                   : job_attached{name, {message.title}, name, code.owner};
  try {
    history_.transact(lasting, [&] {
      history_.add(entry, progress);
      events_.limit_cpus(name, code.max_cpus);
      offer_cpus();
    });
  } catch (const error& cause) {
    return refuse(out_, message.reply, {failure_kind::other, cause.what()});
  }
  const running_job& job = running_[name] = {progress, message.reply, member_state::alive};
  out_.send(from, watch{});
  pieces_.offer(name, code, from);
  launch(name, job, std::move(code));
}

void job_manager::launch(const std::string& name, const running_job& job, code_bundle code) {
  if (code.recovery == 0) code.environment.push_back(fmt::format("TROUPE_ATTEMPT={}", job.restarts + 1));
  out_.send(service_at(job.node, port::launcher),
            program_wanted{name, std::move(code), out_.self(), job.has_restarts_left()});
}

void job_manager::on(endpoint from, const bundle_piece_wanted& message) {
  code_.has(message.hash) ? code_.send_piece(from, message) : pieces_.on(from, message);
}

// Prefers other nodes to the head, because a program that runs there survives the head's death.
node_id job_manager::choose_node(const std::string& near) const {
  std::map<node_id, int> programs;
  for (const auto& [name, job] : running_) programs[job.node] += job.end ? 0 : 1;
  const auto best = std::ranges::min_element(nodes_, {}, [&](const member_status& each) {
    const member& node = each.node;
    return std::tuple{!each.is_alive(), node.is_draining, node.host != near, node.head, programs[node.id]};
  });
  return best == nodes_.end() ? out_.self().node : best->node.id;
}

void job_manager::on(endpoint from, const job_reported& message) {
  bool is_taken = false;
  const auto apply = [&] {
    is_taken = true;
    const frame report{.kind = message.kind, .from = from, .body = message.body.span()};
    dispatch<events_reported>(events_, report);
    dispatch<output_written, job_record_made, job_presence, job_attached, program_started, program_ended,
             program_absent>(*this, report);
  };
  store([&] {
    if (history_.take_report(from.node, message.number)) apply();
    is_taken = true;
  });
  try {
    // A job must end even if the database cannot record that.
    if (!is_taken) apply();
  } catch (const error& cause) {
    spdlog::error("{}", cause.what());
  }
  answer(out_, message.reply, std::monostate{});
}

void job_manager::on(endpoint from, job_attached message) {
  if (message.owner.empty()) message.owner = owner_of_(from.node);
  // Nobody reports an attached program's exit, so its job ends as soon as it is present on no node.
  const job_progress progress{.node = from.node,
                              .has_started = true,
                              .end = program_ended{message.name, -1},
                              .present_at = {from.node}};
  running_[message.name] = {progress, {}, member_state::alive};
  history_.add(message, progress);
  offer_cpus();
}

void job_manager::on(endpoint from, const job_presence& message) {
  running_job* const job = find(message.name);
  if (!job) return;
  if (message.present) {
    job->present_at.insert(from.node);
  } else {
    job->present_at.erase(from.node);
  }
  save(message.name);
}

void job_manager::on(endpoint, const program_started& message) {
  running_job* const job = find(message.name);
  if (!job) return;
  job->has_started = true;
  save(message.name);
}

void job_manager::on(endpoint, const program_ended& message) {
  running_job* const job = find(message.name);
  // A program that did not arrive because the previous head died is sent again.
  if (!job || job->end || job->is_start_in_doubt()) return;
  job->has_started = true;
  job->end = message;
  save(message.name);
}

void job_manager::on(endpoint, const output_written& message) {
  if (running_job* const job = find(message.name))
    std::ranges::move(std::exchange(job->followers, {}), std::back_inserter(woken_));
  history_.append_output(message.name, message.stream, message.bytes);
}

void job_manager::on(endpoint, const job_record_made& message) {
  history_.set_record(message.name, message.record);
}

void job_manager::on(endpoint, states_changed message) {
  nodes_ = std::move(message.nodes);
  store([&] {
    offer_cpus();
    for (auto next = running_.begin(); next != running_.end();) {
      auto& [name, job] = *next++;
      follow_node(std::string{name}, job);
    }
  });
}

void job_manager::offer_cpus() {
  double cpus = 0;
  for (const member_status& each : nodes_) cpus += each.is_alive() ? each.node.cpus : 0;
  events_.offer_cpus(cpus);
}

void job_manager::follow_node(const std::string& name, running_job& job) {
  using enum member_state;
  events_.on_states_changed(name, [&](node_id each) { return each != job.node && state_of(each) == dead; });
  const std::size_t left =
      std::erase_if(job.present_at, [&](node_id each) { return each != job.node && state_of(each) >= lost; });
  const member_state now = state_of(job.node);
  if (std::exchange(job.node_state, now) == now) {
    if (left > 0) save(name);
    return;
  }

  const std::string node = "node " + to_string(job.node);
  // The previous head may have died before sending its orders, and then nobody was told the job had started.
  if (now == alive && job.is_start_in_doubt()) {
    out_.send(service_at(job.node, port::launcher), program_queried{name});
  } else if (now == alive && (job.is_cancelled || !job.has_started)) {
    cancel(name, job);
  }
  if (now == dead) {
    job.present_at.erase(job.node);
    job.has_started = true;
    if (!job.end) job.end = {name, 1, "was lost with " + node, {}, true};
  }
  const bool is_in_doubt = now == lost && !job.end;
  save(name);
  if (is_in_doubt) note(name, node + ", which runs this job, is out of reach");
}

void job_manager::note(const std::string& name, const std::string& text) {
  const std::string line = "troupe: " + text + '\n';
  on({}, output_written{name, STDERR_FILENO, buffer::copy_of(bytes_of(line))});
}

member_state job_manager::state_of(node_id node) const {
  const auto found = std::ranges::find(nodes_, node, [](const member_status& each) { return each.node.id; });
  return found == nodes_.end() ? member_state::dead : found->state;
}

void job_manager::on(endpoint, const jobs_wanted& message) {
  respond(out_, message.reply, [&] { return history_.all(); });
}

void job_manager::on(endpoint, const job_wanted& message) {
  respond(out_, message.reply, [&] { return history_.find(message.job); });
}

void job_manager::on(endpoint, const cancel_wanted& message) {
  respond(out_, message.reply, [&] {
    if (const auto arriving = arriving_.extract(message.job)) {
      refuse(out_, arriving.mapped(), {failure_kind::cancelled, "the job was cancelled before it started"});
      return job_info{.name = message.job, .state = "cancelled"};
    }
    job_info info = history_.find(message.job);
    if (running_job* const job = find(info.name)) {
      cancel(info.name, *job);
      store([&] { save(info.name); });
    }
    return info;
  });
}

void job_manager::on(endpoint from, const output_wanted& message) {
  try {
    const std::int64_t tail =
        message.tail_bytes > 0 ? history_.start_of_tail(message.job, message.tail_bytes) : 0;
    output_page page = history_.read_output(message.job, std::max(tail, message.position));
    page.is_tail = tail > message.position;
    if (const auto end = unsaved_ends_.find(page.job.name); end != unsaved_ends_.end())
      page.job = end->second;
    running_job* const job = find(page.job.name);
    if (!job || !message.follow || !page.pieces.empty()) return answer(out_, message.reply, page);
    job->followers.push_back({message.reply, page.job.name, message.position, true});
    out_.send(from, watch{});
  } catch (const error& cause) {
    refuse(out_, message.reply, {failure_kind::other, cause.what()});
  }
}

void job_manager::on(endpoint, const records_wanted& message) {
  respond(out_, message.reply, [&] { return history_.records(message.job, message.prefix); });
}

void job_manager::on(endpoint, const activity_wanted& message) {
  respond(out_, message.reply, [&] { return events_.activity(message.job); });
}

void job_manager::on(endpoint, const events_wanted& message) {
  respond(out_, message.reply, [&] { return events_.events(message.job, message.before); });
}

void job_manager::on(endpoint, const metrics_wanted& message) {
  answer(out_, message.reply, events_.metrics());
}

void job_manager::on(endpoint from, const gone&) {
  for (auto& [name, job] : running_) {
    std::erase_if(job.followers, [&](const output_wanted& each) { return each.reply.creator == from; });
  }
}

void job_manager::cancel(const std::string& name, running_job& job) {
  if (!job.end || job.end->status < 0 || job.awaits_restart()) job.is_cancelled = true;
  out_.send(service_at(job.node, port::launcher), program_cancelled{name});
}

void job_manager::save(const std::string& name) {
  const auto found = running_.find(name);
  running_job& job = found->second;
  if (job.has_started) pieces_.withdraw(name);
  if (job.has_started && job.start_reply) started_.push_back(std::exchange(job.start_reply, {}));
  if (job.awaits_restart()) restarts_tick_.arm();
  if (!job.end || !job.present_at.empty() || job.awaits_restart()) return history_.set_progress(name, job);
  std::ranges::move(job.followers, std::back_inserter(woken_));
  unsaved_ends_.emplace(name, end_of(name, job));
  has_unused_code_ |= job.restart.has_value();
  running_.erase(found);
}

job_manager::running_job* job_manager::find(const std::string& name) {
  const auto found = running_.find(name);
  return found == running_.end() ? nullptr : &found->second;
}

}  // namespace troupe::detail
