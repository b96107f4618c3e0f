#include "launch/launcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "base/machine/machine.hpp"
#include "base/time.hpp"
#include "services/launch/environment.hpp"
#include "services/launch/programs.hpp"

namespace troupe::detail {
namespace {

constexpr auto grace_period = 2s;
constexpr auto memory_check_period = 200ms;
constexpr std::size_t ended_jobs_max = 256;
/// What a shell gives for a file that it cannot run.
constexpr int status_not_run = 126;

bundle_file unshipped(std::filesystem::path executable) {
  if (executable == "python3") executable = default_python().value_or(executable);
  return std::make_shared<std::filesystem::path>(std::move(executable));
}

}  // namespace

launcher::launcher(outbox& out, process_host& host, const std::filesystem::path& folder,
                   std::uint64_t memory_limit, double cpus, worker_starter start_thread)
    : out_{out},
      host_{host},
      head_{folder.empty() ? nullptr : std::make_unique<job_reports>(out)},
      history_{head_ ? nullptr : std::make_unique<private_history>(out, cpus)},
      memory_{memory_limit},
      memory_tick_{out, memory_check_period},
      fork_server_tick_{out, 5s},
      bundles_{out, folder / "programs"},
      folders_{out, folder / "jobs"},
      threads_{out, host, std::move(start_thread)} {}

void launcher::receive(const frame& in) {
  dispatch<bundle_piece_wanted, bundle_piece, gone>(bundles_, in);
  if (head_) dispatch<resolved, head_changed>(*head_, in);
  if (history_) dispatch<activity_wanted, events_wanted>(*history_, in);
  dispatch<files_wanted, file_piece_wanted>(folders_, in);
  fence_.receive(in);
  dispatch<worker_killed, worker_hung_up>(threads_, in);
  dispatch<job_opened, job_forked, unreferenced, job_names_wanted, job_queried, job_described, record_made,
           notice, event_batch, presence_wanted, load_wanted, worker_wanted, worker_connected, worker_killed,
           worker_hung_up, memory_tick, fork_server_tick, workers_described, program_wanted,
           program_cancelled, program_queried, descriptor_ready, output_stored, process_overdue, gone,
           node_stopping>(*this, in);
  if (!processes_.empty() && !memory_tick_.is_armed()) memory_tick_.arm(memory_.time_to_fill(out_.now()));
  if (stopping_ && processes_.empty() && threads_.empty() && (!head_ || head_->is_done()))
    host_.on_all_ended();
}

std::shared_ptr<job_on_node> launcher::presence_of(const std::string& name) {
  std::erase_if(presences_, [](const auto& each) { return each.second.expired(); });
  std::shared_ptr<job_on_node> presence = presences_[name].lock();
  if (!presence) presences_[name] = presence = std::make_shared<job_on_node>(out_, head_.get(), name);
  return presence;
}

void launcher::on(endpoint from, job_opened message) {
  if (stopping_) return refuse(out_, message.reply, {failure_kind::other, "the cluster is stopping"});
  if (message.pid == 0) {
    message.code.job_folder = random_name();
    return install(message.code, from,
                   [this, from, message](installed_code installed, const std::string& problem) {
                     if (!installed.executable || stopping_)
                       return refuse(out_, message.reply,
                                     {failure_kind::other, "the program did not reach the head: " + problem});
                     open_job(from, message, std::move(installed));
                   });
  }
  // What was submitted may be a script, so the executable and its arguments are always the program's own.
  const auto submitted = find_program(message.name);
  installed_code installed =
      submitted == processes_.end() ? installed_code{{}, message.code} : submitted->second.running->code();
  // A program started for a recovery keeps the recovery spec's way of starting workers.
  if (std::exchange(installed.code.recovery, 0) == 0) {
    installed.code.arguments = std::move(message.code.arguments);
    installed.code.environment = std::move(message.code.environment);
    installed.code.command = std::move(message.code.command);
  }
  try {
    adopt(message, installed);
  } catch (const std::exception& cause) {
    return refuse(out_, message.reply, {failure_kind::other, cause.what()});
  }
  if (message.name.empty()) installed.code.job_folder = random_name();
  open_job(from, std::move(message), std::move(installed));
}

void launcher::open_job(endpoint from, job_opened message, installed_code installed) {
  if (message.name.empty()) {
    message.name = installed.code.job_folder;
    installed.code.attached = true;
    if (head_)
      head_->tell(job_attached{message.name, installed.code.arguments, message.is_command ? message.name : "",
                               installed.code.owner});
  }
  const job& opened = jobs_[from] = {presence_of(message.name), std::move(installed)};
  if (opened.installed.code.attached) opened.presence->show_output_in(from);
  out_.send(from, watch{});
  answer(out_, message.reply, std::monostate{});
}

void launcher::adopt(const job_opened& opened, installed_code& installed) {
  code_bundle& code = installed.code;
  if (!code.command.empty() || !head_) {
    installed.executable = unshipped(code.command.empty() ? "/proc/self/exe" : code.command.front());
    return;
  }
  installed.executable =
      bundles_.adopt(fmt::format("/proc/{}/exe", opened.pid), code.arguments.front(), code.executable);
  for (const std::filesystem::path path : opened.library_paths) {
    if (std::ranges::count(code.libraries, path.filename().string(), &library::name) > 0) continue;
    installed.libraries.push_back(
        bundles_.adopt(path, path, code.libraries.emplace_back(library{path.filename()}).file));
  }
}

void launcher::on(endpoint, const job_forked& message) {
  const auto parent = jobs_.find(message.job);
  if (parent == jobs_.end() || !parent->second.presence)
    return refuse(out_, message.reply, {failure_kind::cancelled, "the job has ended"});
  installed_code installed = parent->second.installed;
  installed.code.attached = false;
  const job_terms forked{host_.open_job(), installed.code.max_cpus};
  const std::string name = random_name();
  if (head_)
    head_->tell(job_attached{name, {message.title}, parent->second.presence->name(), installed.code.owner});
  jobs_[forked.program] = {
      .presence = presence_of(name), .installed = std::move(installed), .reference = message.reference};
  out_.send(forked.program, watch{});
  answer(out_, message.reply, forked);
}

void launcher::on(endpoint, const unreferenced& message) {
  const auto found =
      std::ranges::find(jobs_, message.id, [](const auto& each) { return each.second.reference; });
  if (found != jobs_.end()) host_.close_job(found->first);
}

void launcher::on(endpoint, const job_names_wanted& message) {
  std::map<endpoint, std::string> names;
  for (const auto& [program, each] : jobs_) {
    if (each.presence) names.emplace(program, each.presence->name());
  }
  answer(out_, message.reply, names);
}

void launcher::on(endpoint from, const job_queried& message) {
  // If the job has ended, the asker learns that from its own watch.
  const auto found = jobs_.find(message.job);
  if (found == jobs_.end() || !found->second.presence) return;
  out_.send(from, job_described{message.job, found->second.presence->name(), found->second.installed.code});
}

void launcher::on(endpoint from, const job_described& message) {
  const auto found = jobs_.find(message.job);
  if (found == jobs_.end() || found->second.presence) return;
  found->second.presence = presence_of(message.name);
  if (message.code.attached) found->second.presence->show_output_in(message.job);
  install(message.code, from,
          [this, job_id = message.job](installed_code installed, const std::string& problem) {
            const auto waiting = jobs_.find(job_id);
            if (waiting == jobs_.end()) return;
            if (!installed.executable) return end_job(job_id, "could not get its program: " + problem);
            waiting->second.installed = std::move(installed);
            for (const worker_wanted& each : std::exchange(waiting->second.workers_wanted, {}))
              start_worker(each, waiting->second);
          });
}

void launcher::install(const code_bundle& code, endpoint source,
                       std::function<void(installed_code, const std::string&)> done) {
  bundles_.fetch(code, source,
                 [this, code, done = std::move(done)](code_files files, const std::string& problem) {
                   if (!problem.empty()) return done({}, problem);
                   installed_code installed{std::move(files), code};
                   if (!code.command.empty()) installed.executable = unshipped(code.command.front());
                   try {
                     std::error_code missing;
                     if (!std::filesystem::is_directory(code.folder, missing))
                       installed.folder = folders_.open(code.job_folder, installed.files.get());
                   } catch (const std::exception& cause) {
                     return done({}, cause.what());
                   }
                   done(std::move(installed), {});
                 });
}

void launcher::on(endpoint from, const record_made& message) {
  const auto worker = find_worker(from);
  const auto found = jobs_.find(worker == processes_.end() ? from : worker->second.job);
  if (found != jobs_.end() && found->second.presence)
    found->second.presence->tell_head(job_record_made{found->second.presence->name(), message});
}

void launcher::on(endpoint from, const notice& message) {
  const std::string line = "troupe: " + message.text + "\n";
  if (!head_) return void(std::fputs(line.c_str(), stderr));
  head_->tell(output_written{name_of(from), STDERR_FILENO, buffer{nullptr, bytes_of(line)}, -1});
}

std::string launcher::name_of(endpoint job_id) const {
  if (const auto found = jobs_.find(job_id); found != jobs_.end() && found->second.presence)
    return found->second.presence->name();
  const auto ended = std::ranges::find(ended_jobs_, job_id, [](const auto& each) { return each.first; });
  return ended == ended_jobs_.end() ? "" : ended->second;
}

void launcher::on(endpoint from, event_batch message) {
  const auto sender = find_worker(from);
  if (sender != processes_.end() && message.activity) {
    if (message.activity->empty()) {
      sender->second.activities.erase(message.job);
    } else {
      sender->second.activities[message.job] = *message.activity;
    }
  }
  if (history_) return history_->add(message);
  std::string name = name_of(message.job);
  // An ingress calls for a job that may have nothing on this node.
  if (name.empty() && message.job.node != out_.self().node)
    return out_.send(service_at(message.job.node, port::launcher), message);
  head_->tell(events_reported{std::move(name), std::move(message)});
}

void launcher::on(endpoint, const presence_wanted& message) {
  job_presence_here found{name_of(message.job)};
  for (const auto& [number, each] : processes_) {
    if (each.job == message.job && each.connected) found.workers.push_back(each.worker);
  }
  answer(out_, message.reply, found);
}

void launcher::on(endpoint, const load_wanted& message) {
  const memory_use memory = memory_use::read();
  node_load load{0,
                 memory.bytes,
                 memory.limit,
                 processes_.size(),
                 link_traffic::sent_bytes,
                 link_traffic::received_bytes};
  getloadavg(&load.load_average, 1);
  answer(out_, message.reply, load);
}

void launcher::on(endpoint, const worker_wanted& message) {
  if (stopping_) return host_.on_worker_ended(message.worker, std::string{stopped_with_node});
  const endpoint job_id = message.profile.job;
  const auto [found, is_new] = jobs_.try_emplace(job_id);
  if (found->second.installed.executable) return start_worker(message, found->second);
  found->second.workers_wanted.push_back(message);
  if (!is_new) return;
  out_.send(job_id, watch{});
  if (job_id.node != out_.self().node)
    out_.send(service_at(job_id.node, port::launcher), job_queried{job_id});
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
  if (stopping_)
    return head_->tell(
        program_ended{message.name, status_not_run, "did not start: its node was stopping", {}, true});
  programs_wanted_.insert(message.name);
  install(
      message.code, message.source,
      [this, presence = presence_of(message.name), is_fenced = message.is_fenced](
          const installed_code& installed, const std::string& problem) {
        if (programs_wanted_.erase(presence->name()) == 0) return;
        if (installed.executable) return start_program(presence, installed, is_fenced);
        presence->tell_head(program_ended{presence->name(), status_not_run, "did not arrive: " + problem});
      });
}

void launcher::start_program(const std::shared_ptr<job_on_node>& presence, const installed_code& installed,
                             bool is_fenced) {
  const code_bundle& code = installed.code;
  const std::string orders = as_variable(
      program_orders{out_.self().node, presence->name(), code.max_cpus, code.recovery, code.environment});
  try {
    require_descriptors();
    auto program = std::make_unique<job_process>(host_, presence, installed, code.environment, orders);
    if (is_fenced) program->start_watchdog();
    processes_.emplace(++last_process_, process{std::move(program)});
    if (is_fenced) fence_.add(presence->name());
    presence->tell_head(program_started{presence->name()});
  } catch (const std::exception& cause) {
    presence->tell_head(
        program_ended{presence->name(), status_not_run, fmt::format("did not start: {}", cause.what())});
  }
}

void launcher::let_run(const std::string& name, deadline until) {
  find_program(name)->second.running->let_run_until(until);
}

void launcher::on(endpoint from, const program_queried& message) {
  if (find_program(message.name) != processes_.end()) return;
  programs_wanted_.erase(message.name);
  head_->tell(program_absent{message.name, from.node});
}

void launcher::on(endpoint, const program_cancelled& message) {
  if (const auto found = find_program(message.name); found != processes_.end()) {
    found->second.running->signal(SIGTERM);
    return kill_after_grace(found->first);
  }
  // The head ignores this for a job whose end it knows.
  programs_wanted_.erase(message.name);
  head_->tell(program_ended{message.name, 128 + SIGTERM, "was cancelled before it started"});
  // The launcher did not start an attached program and must not signal it, so it only ends the job.
  for (const auto& [program, each] : jobs_) {
    if (!each.presence || each.presence->name() != message.name) continue;
    each.reference ? host_.close_job(program) : out_.send(program, job_over{});
  }
}

void launcher::on(endpoint, const descriptor_ready& message) {
  if (on_fork_server_ready(message.fd)) return;
  const auto found = find_owner(message.fd);
  if (found == processes_.end()) return;
  const process& ended = found->second;
  const std::optional<exit_status> status = ended.running->on_ready(message.fd);
  if (!status) return;
  const std::string& reason = ended.killed_because.empty() ? status->reason : ended.killed_because;
  if (ended.worker) {
    // If the job has ended, its last running calls stay on record as those that it interrupted.
    for (const auto& [job_id, activity] : std::exchange(found->second.activities, {})) {
      if (job_id == ended.job && !jobs_.contains(job_id)) continue;
      on(ended.worker, event_batch{.job = job_id,
                                   .source = ended.worker,
                                   .groups = activity.interruptions(),
                                   .activity = worker_activity{}});
    }
    host_.on_worker_ended(ended.worker, reason);
  } else {
    const std::string& name = ended.running->presence().name();
    fence_.remove(name);
    ended.running->presence().tell_head(
        program_ended{name, status->code, reason, wall_clock_ns(), stopping_ && status->code != 0});
  }
  processes_.erase(found);
}

void launcher::on(endpoint, const output_stored& message) {
  const auto found = find_owner(message.receipt);
  if (found != processes_.end()) found->second.running->on_output_stored(message.receipt);
}

void launcher::on(endpoint, const process_overdue& message) {
  const auto found = processes_.find(message.process);
  if (found == processes_.end() || (message.starting_for && found->second.connected)) return;
  if (message.starting_for)
    found->second.killed_because = fmt::format("ran for {} s", message.starting_for->count());
  found->second.running->signal(SIGKILL);
}

void launcher::on(endpoint from, const gone&) {
  end_job(from, "was ended with its job");
}

void launcher::on(endpoint, const node_stopping&) {
  stopping_ = true;
  programs_wanted_.clear();
  while (!jobs_.empty()) end_job(jobs_.begin()->first, std::string{stopped_with_node});
  for (const auto& [number, each] : processes_) {
    if (!each.worker) on({}, program_cancelled{each.running->presence().name()});
  }
}

void launcher::end_job(endpoint job_id, const std::string& reason) {
  const auto ended = jobs_.extract(job_id);
  if (!ended) return;
  if (ended_jobs_.size() == ended_jobs_max) ended_jobs_.pop_back();
  if (ended.mapped().presence) ended_jobs_.emplace_front(job_id, ended.mapped().presence->name());
  for (const worker_wanted& each : ended.mapped().workers_wanted) host_.on_worker_ended(each.worker, reason);
  end_sources(job_id, reason);
  threads_.end_job(job_id);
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

launcher::process_map::iterator launcher::find_program(const std::string& name) {
  return std::ranges::find_if(processes_, [&](const auto& each) {
    return !each.second.worker && each.second.running->presence().name() == name;
  });
}

launcher::process_map::iterator launcher::find_owner(int fd) {
  return std::ranges::find_if(processes_, [&](const auto& each) { return each.second.running->owns(fd); });
}

}  // namespace troupe::detail
