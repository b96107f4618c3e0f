#include "head/job_keeper.hpp"

#include <spdlog/spdlog.h>

#include "troupe/errors.hpp"

namespace troupe::detail {

void job_keeper::receive(const frame& in) {
  try {
    dispatch<job_submitted, job_attached, job_presence, program_started, program_ended, output_written,
             job_record_made, jobs_wanted, cancel_wanted, output_wanted, records_wanted, gone>(*this, in);
  } catch (const error& cause) {
    // A full disk loses history, but must not stop the jobs.
    spdlog::error("{}", cause.what());
  }
}

template <class Make>
void job_keeper::respond(const object_id& reply, const Make& make) {
  try {
    answer(out_, reply, make());
  } catch (const error& cause) {
    refuse(out_, reply, {failure_kind::other, cause.what()});
  }
}

void job_keeper::on(endpoint from, const job_submitted& message) {
  const std::string name = random_name();
  try {
    history_.add(name, message.code.arguments, {});
  } catch (const error& cause) {
    return refuse(out_, message.reply, {failure_kind::other, cause.what()});
  }
  const endpoint launcher = out_.local(port::launcher);
  running_[name] = {launcher, message.detached ? endpoint{} : from, message.reply};
  out_.send(from, watch{});
  program_wanted wanted{name, message.code, from};
  wanted.code.job_folder = name;
  out_.send(launcher, wanted);
}

void job_keeper::on(endpoint from, const job_attached& message) {
  // Nobody will report its exit, so it counts as ended as soon as no node has any of it.
  running_[message.name] = {.launcher = from, .end = program_ended{message.name, -1}};
  history_.add(message.name, message.arguments, message.parent);
}

void job_keeper::on(endpoint from, const job_presence& message) {
  running_job* const job = find(message.name);
  if (!job) return;
  if (message.present) {
    job->present_at.insert(from);
    return out_.send(from, watch{});
  }
  job->present_at.erase(from);
  finish_if_done(message.name);
}

void job_keeper::on(endpoint, const program_started& message) {
  running_job* const job = find(message.name);
  if (job && job->start_reply) answer(out_, std::exchange(job->start_reply, {}), message.name);
}

void job_keeper::on(endpoint from, const program_ended& message) {
  running_job* const job = find(message.name);
  if (!job) return;
  on(from, program_started{message.name});
  job->end = message;
  finish_if_done(message.name);
}

void job_keeper::on(endpoint from, const output_written& message) {
  out_.send(from, output_stored{message.receipt});
  history_.append_output(message.name, message.stream, message.bytes);
  if (running_job* const job = find(message.name)) {
    for (const output_wanted& follower : std::exchange(job->followers, {}))
      on(follower.reply.creator, follower);
  }
}

void job_keeper::on(endpoint, const job_record_made& message) {
  history_.set_record(message.name, message.record);
}

void job_keeper::on(endpoint, const jobs_wanted& message) {
  respond(message.reply, [&] { return history_.all(); });
}

void job_keeper::on(endpoint, const cancel_wanted& message) {
  respond(message.reply, [&] {
    job_info info = history_.find(message.job);
    if (running_job* const job = find(info.name)) cancel(info.name, *job);
    return info;
  });
}

void job_keeper::on(endpoint, const output_wanted& message) {
  try {
    const output_page page = history_.read_output(message.job, message.position);
    running_job* const job = find(page.job.name);
    if (!job || !message.follow || !page.pieces.empty()) return answer(out_, message.reply, page);
    job->followers.push_back({message.reply, page.job.name, message.position, true});
  } catch (const error& cause) {
    refuse(out_, message.reply, {failure_kind::other, cause.what()});
  }
}

void job_keeper::on(endpoint, const records_wanted& message) {
  respond(message.reply, [&] { return history_.records(message.job); });
}

void job_keeper::on(endpoint from, const gone&) {
  std::vector<std::string> deserted;
  for (auto& [name, job] : running_) {
    if (job.submitter == from) cancel(name, job);
    if (job.present_at.erase(from) > 0) deserted.push_back(name);
  }
  for (const std::string& name : deserted) finish_if_done(name);
}

void job_keeper::cancel(const std::string& name, running_job& job) {
  if (!job.end || job.end->status < 0) job.cancelled = true;
  out_.send(job.launcher, program_cancelled{name});
}

void job_keeper::finish_if_done(const std::string& name) {
  const auto found = running_.find(name);
  if (!found->second.end || !found->second.present_at.empty()) return;
  const running_job job = std::move(running_.extract(found).mapped());

  job_info info{.name = name, .state = "ended", .reason = job.end->reason};
  if (job.end->status >= 0) {
    info.status = job.end->status;
    info.state = job.end->status == 0 ? "succeeded" : "failed";
  }
  if (job.cancelled) info.state = "cancelled";
  try {
    history_.finish(info);
  } catch (const error& cause) {
    for (const output_wanted& follower : job.followers)
      refuse(out_, follower.reply, {failure_kind::other, cause.what()});
    throw;
  }
  for (const output_wanted& follower : job.followers) on(follower.reply.creator, follower);
}

job_keeper::running_job* job_keeper::find(const std::string& name) {
  const auto found = running_.find(name);
  return found == running_.end() ? nullptr : &found->second;
}

}  // namespace troupe::detail
