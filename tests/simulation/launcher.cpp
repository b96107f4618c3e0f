#include "launcher.hpp"

namespace troupe::simulation {

void fake_launcher::receive(const frame& in) {
  dispatch<worker_wanted, worker_killed, job_forked, unreferenced, program_wanted, program_cancelled, gone>(
      *this, in);
  dispatch<resolved, head_changed>(reports_, in);
  fence_.receive(in);
}

void fake_launcher::on(endpoint, const worker_wanted& message) {
  out_.send(message.profile.job, watch{});
  const bool is_forked = message.profile.job.index != endpoint::first_program;
  home_
      .start_process(message.worker,
                     {message.profile.job, is_forked ? 0 : home_.whole().user_code().max_cpus()})
      .serve();
}

void fake_launcher::on(endpoint, const worker_killed& message) {
  home_.end_process(message.worker);
}

void fake_launcher::on(endpoint, const job_forked& message) {
  const endpoint job = forked_[message.reference] = {home_.id(), endpoint::first_program + ++last_forked_};
  home_.start_process(job, {job});
  answer(out_, message.reply, job_terms{job});
}

void fake_launcher::on(endpoint, const unreferenced& message) {
  home_.end_process(forked_.extract(message.id).mapped());
}

void fake_launcher::on(endpoint job, const gone&) {
  for (const process* each : home_.processes()) {
    if (each->job().program == job) home_.end_process(each->self());
  }
}

void fake_launcher::on(endpoint, const program_wanted& message) {
  const std::string& variable = message.code.environment.back();
  const int attempt = std::stoi(variable.substr(variable.find('=') + 1));
  require(std::exchange(home_.whole().latest_attempts[message.name], attempt) < attempt,
          "each attempt starts once");
  programs_.emplace(message.name, never);
  if (message.is_fenced) fence_.add(message.name);
  reports_.tell(job_presence{message.name, true});
  reports_.tell(program_started{message.name});
  go_on(message.name, program_script::of(message.code), attempt, 0);
}

void fake_launcher::go_on(const std::string& name, program_script program, int attempt, int written) {
  world& time = home_.whole().time();
  time.after(program.is_slow ? duration{3s} : time.about(3ms), [=, this] {
    if (!home_.is_alive() || !programs_.contains(name)) return;
    if (out_.machine_time() >= programs_.at(name)) return go_on(name, program, attempt, written);
    require(home_.whole().latest_attempts.at(name) == attempt, "a program never runs in two places");
    if (written == program.lines) return end_program(name, program.status);
    reports_.tell(
        output_written{name, 1, buffer::copy_of(bytes_of(program_script::line(attempt, written))), -1});
    go_on(name, program, attempt, written + 1);
  });
}

void fake_launcher::on(endpoint, const program_cancelled& message) {
  if (programs_.contains(message.name)) end_program(message.name, 143);
}

void fake_launcher::end_program(const std::string& name, int status) {
  programs_.erase(name);
  fence_.remove(name);
  reports_.tell(program_ended{name, status});
  reports_.tell(job_presence{name, false});
}

}  // namespace troupe::simulation
