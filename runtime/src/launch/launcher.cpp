#include "launch/launcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "base/time.hpp"
#include "launch/environment.hpp"

namespace troupe::detail {
namespace {

constexpr auto grace_period = 2s;
constexpr auto start_time_max = 60s;
/// What a shell gives for a file that it cannot run.
constexpr int status_not_run = 126;

}  // namespace

launcher::launcher(outbox& out, process_host& host, endpoint head, std::filesystem::path bundle_folder)
    : out_{out}, host_{host}, head_{head}, bundles_{out, std::move(bundle_folder)} {}

void launcher::receive(const frame& in) {
  dispatch<bundle_piece_wanted, bundle_piece, gone>(bundles_, in);
  dispatch<job_opened, job_queried, job_described, record_made, worker_wanted, worker_connected,
           worker_killed, worker_hung_up, program_wanted, program_cancelled, descriptor_ready, output_stored,
           process_overdue, gone, node_stopping>(*this, in);
  if (stopping_ && processes_.empty()) host_.on_all_ended();
}

std::shared_ptr<job_stay> launcher::stay_of(const std::string& name) {
  std::erase_if(stays_, [](const auto& each) { return each.second.expired(); });
  std::shared_ptr<job_stay> stay = stays_[name].lock();
  if (!stay) stays_[name] = stay = std::make_shared<job_stay>(out_, head_, name);
  return stay;
}

void launcher::on(endpoint from, job_opened message) {
  bundle_file executable;
  try {
    if (stopping_) return refuse(out_, message.reply, {failure_kind::other, "the cluster is stopping"});
    executable = head_ ? bundles_.adopt(fmt::format("/proc/{}/exe", message.pid), message.code)
                       : std::make_shared<std::filesystem::path>("/proc/self/exe");
  } catch (const std::exception& cause) {
    return refuse(out_, message.reply, {failure_kind::other, cause.what()});
  }
  if (message.name.empty()) {
    message.name = random_name();
    if (head_) out_.send(head_, job_attached{message.name, message.code.arguments});
  }
  jobs_[from] = {stay_of(message.name), std::move(message.code), std::move(executable), {}};
  out_.send(from, watch{});
  answer(out_, message.reply, std::monostate{});
}

void launcher::on(endpoint from, const job_queried& message) {
  // If the job has ended, the asker learns that from its own watch.
  const auto found = jobs_.find(message.job);
  if (found != jobs_.end())
    out_.send(from, job_described{message.job, found->second.stay->name(), found->second.code});
}

void launcher::on(endpoint from, job_described message) {
  const auto found = jobs_.find(message.job);
  if (found == jobs_.end() || found->second.stay) return;
  found->second.stay = stay_of(message.name);
  found->second.code = message.code;
  bundles_.fetch(message.code, from,
                 [this, job_id = message.job](bundle_file file, const std::string& problem) {
                   const auto waiting = jobs_.find(job_id);
                   if (waiting == jobs_.end()) return;
                   if (!file) return end_job(job_id, "could not get its program: " + problem);
                   waiting->second.executable = std::move(file);
                   for (const endpoint worker : std::exchange(waiting->second.workers_wanted, {})) {
                     start_worker(worker, job_id, waiting->second);
                   }
                 });
}

void launcher::on(endpoint from, const record_made& message) {
  const auto worker = find_worker(from);
  const auto found = jobs_.find(worker == processes_.end() ? from : worker->second.job);
  if (found != jobs_.end())
    found->second.stay->tell_head(job_record_made{found->second.stay->name(), message});
}

void launcher::on(endpoint, const worker_wanted& message) {
  if (stopping_) return host_.on_worker_ended(message.worker, "was stopped with its node");
  const auto [found, is_new] = jobs_.try_emplace(message.job);
  if (found->second.executable) return start_worker(message.worker, message.job, found->second);
  found->second.workers_wanted.push_back(message.worker);
  if (!is_new) return;
  out_.send(message.job, watch{});
  if (message.job.node != out_.self().node)
    out_.send(service_at(message.job.node, port::launcher), job_queried{message.job});
}

void launcher::start_worker(endpoint worker, endpoint job_id, const job& of) {
  host_.on_worker_started(worker);
  try {
    const std::string orders = as_variable(worker_orders{worker, job_id, static_cast<bool>(head_)});
    auto running = std::make_unique<job_process>(host_, of.stay, of.executable, of.code, orders, true);
    processes_.emplace(++last_process_, process{std::move(running), worker, job_id});
    out_.remind(start_time_max, process_overdue{last_process_, true});
  } catch (const std::exception& cause) {
    host_.on_worker_ended(worker, fmt::format("failed: {}", cause.what()));
  }
}

void launcher::on(endpoint, const worker_connected& message) {
  if (const auto found = find_worker(message.worker); found != processes_.end())
    found->second.connected = true;
}

void launcher::on(endpoint, const worker_killed& message) {
  if (const auto found = find_worker(message.worker); found != processes_.end())
    found->second.running->signal(SIGKILL);
}

void launcher::on(endpoint, const worker_hung_up& message) {
  if (const auto found = find_worker(message.worker); found != processes_.end())
    kill_after_grace(found->first);
}

void launcher::on(endpoint, const program_wanted& message) {
  programs_wanted_.insert(message.name);
  bundles_.fetch(message.code, message.source,
                 [this, message, stay = stay_of(message.name)](bundle_file file, const std::string& problem) {
                   if (programs_wanted_.erase(message.name) == 0) return;
                   if (file) return start_program(message, stay, std::move(file));
                   stay->tell_head(program_ended{message.name, status_not_run, "did not arrive: " + problem});
                 });
}

void launcher::start_program(const program_wanted& wanted, const std::shared_ptr<job_stay>& stay,
                             bundle_file executable) {
  try {
    const std::string orders =
        as_variable(program_orders{out_.self().node, wanted.name, wanted.code.environment});
    auto running =
        std::make_unique<job_process>(host_, stay, std::move(executable), wanted.code, orders, false);
    processes_.emplace(++last_process_, process{std::move(running)});
    stay->tell_head(program_started{wanted.name});
  } catch (const std::exception& cause) {
    stay->tell_head(
        program_ended{wanted.name, status_not_run, fmt::format("did not start: {}", cause.what())});
  }
}

void launcher::on(endpoint, const program_cancelled& message) {
  if (programs_wanted_.erase(message.name) > 0) {
    out_.send(head_, program_ended{message.name, 128 + SIGTERM, "was cancelled before it started"});
  }
  for (const auto& [number, each] : processes_) {
    if (each.worker || each.running->stay().name() != message.name) continue;
    each.running->signal(SIGTERM);
    return kill_after_grace(number);
  }
  // A program that attached itself is not ours to signal, but its job can be taken from it.
  for (const auto& [program, each] : jobs_) {
    if (each.stay && each.stay->name() == message.name) out_.send(program, job_over{});
  }
}

void launcher::on(endpoint, const descriptor_ready& message) {
  const auto found = find_owner(message.fd);
  if (found == processes_.end()) return;
  const process& ended = found->second;
  const std::optional<exit_status> status = ended.running->on_ready(message.fd);
  if (!status) return;
  if (ended.worker) {
    host_.on_worker_ended(ended.worker, ended.killed_because.empty() ? status->reason : ended.killed_because);
  } else {
    ended.running->stay().tell_head(
        program_ended{ended.running->stay().name(), status->code, status->reason});
  }
  processes_.erase(found);
}

void launcher::on(endpoint, const output_stored& message) {
  const auto found = find_owner(message.receipt);
  if (found != processes_.end()) found->second.running->on_output_stored(message.receipt);
}

void launcher::on(endpoint, const process_overdue& message) {
  const auto found = processes_.find(message.process);
  if (found == processes_.end() || (message.starting && found->second.connected)) return;
  if (message.starting) found->second.killed_because = fmt::format("ran for {} s", start_time_max.count());
  found->second.running->signal(SIGKILL);
}

void launcher::on(endpoint from, const gone&) {
  end_job(from, "was ended with its job");
}

void launcher::on(endpoint, const node_stopping&) {
  stopping_ = true;
  programs_wanted_.clear();
  while (!jobs_.empty()) end_job(jobs_.begin()->first, "was stopped with its node");
  for (const auto& [number, each] : processes_) {
    if (!each.worker) on({}, program_cancelled{each.running->stay().name()});
  }
}

void launcher::end_job(endpoint job_id, const std::string& reason) {
  const auto ended = jobs_.extract(job_id);
  if (!ended) return;
  for (const endpoint worker : ended.mapped().workers_wanted) host_.on_worker_ended(worker, reason);
  for (auto& [number, each] : processes_) {
    if (each.job != job_id) continue;
    each.killed_because = reason;
    if (!each.connected) each.running->signal(SIGKILL);
    // An idle worker gets to run its actors' destructors.
    out_.send(each.worker, job_over{});
    kill_after_grace(number);
  }
}

void launcher::kill_after_grace(std::uint64_t number) {
  out_.remind(grace_period, process_overdue{number});
}

launcher::process_map::iterator launcher::find_worker(endpoint worker) {
  return std::ranges::find_if(processes_, [&](const auto& each) { return each.second.worker == worker; });
}

launcher::process_map::iterator launcher::find_owner(int fd) {
  return std::ranges::find_if(processes_, [&](const auto& each) { return each.second.running->owns(fd); });
}

}  // namespace troupe::detail
