#include <fmt/format.h>
#include <unistd.h>

#include <sstream>
#include <thread>

#include "admin/connect.hpp"
#include "admin/serving.hpp"
#include "base/machine/machine.hpp"
#include "commands.hpp"
#include "jobs/cancel_on_signal.hpp"
#include "services/launch/environment.hpp"
#include "services/launch/job_folder.hpp"
#include "services/launch/libraries.hpp"
#include "services/launch/programs.hpp"
#include "troupe/detail/formats/text_file.hpp"
#include "troupe/errors.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

constexpr auto reconnecting_time = 90s;
/// An attempt to connect takes longer only if this process was paused, which does not count as waiting.
constexpr auto attempt_time_max = 6s;

/// Like a shell, but a bare name may also be a file in the current folder.
std::filesystem::path find_program(const std::string& name) {
  if (is_executable(name)) return name;
  if (const auto found = name.find('/') == std::string::npos ? find_on_path(name) : std::nullopt)
    return *found;
  std::error_code ignored;
  throw input_error{fmt::format(
      "cannot submit {}: {}", name,
      std::filesystem::exists(name, ignored) ? "it is not an executable file" : absence_of(name))};
}

code_bundle describe_job(const submit_options& options) {
  code_bundle code{
      .arguments = options.command, .environment = troupe_variables(), .max_cpus = options.max_cpus};
  code.environment.insert(code.environment.end(), options.environment.begin(), options.environment.end());
  if (options.working_dir.empty()) code.folder = working_folder();
  return code;
}

std::filesystem::path find_python(const std::string& chosen) {
  const auto usual = chosen.empty() ? default_python() : std::nullopt;
  return usual ? *usual : std::filesystem::absolute(find_program(chosen.empty() ? "python3" : chosen));
}

/// Sets the command, and returns the folder to ship: `--working-dir`, or else the current folder if the
/// script is in it, or else the script's folder.
std::filesystem::path describe_script(const submit_options& options, code_bundle& code) {
  namespace fs = std::filesystem;
  const fs::path given = options.command.front();
  const fs::path found =
      fs::is_regular_file(options.working_dir / given) ? options.working_dir / given : given;
  if (!fs::is_regular_file(found))
    throw input_error{fmt::format("cannot submit {}: {}", given.string(), absence_of(given))};
  const fs::path script = fs::canonical(fs::absolute(found).parent_path()) / found.filename();
  fs::path folder = fs::canonical(options.working_dir.empty() ? "." : options.working_dir);
  if (*script.lexically_relative(folder).begin() == "..") {
    if (!options.working_dir.empty())
      throw input_error{
          fmt::format("cannot submit {}: it is not in {}", given.string(), options.working_dir)};
    folder = script.parent_path();
  }
  code.folder.clear();
  code.command = {find_python(options.python), "-u", "-m", "troupe", "." / script.lexically_relative(folder)};
  code.command.insert(code.command.end(), options.command.begin() + 1, options.command.end());
  if (const fs::path listed = options.requirements; !listed.empty()) {
    const fs::path inside = fs::weakly_canonical(fs::absolute(listed)).lexically_relative(folder);
    if (!fs::is_regular_file(listed))
      throw input_error{fmt::format("cannot read {}: {}", listed.string(), absence_of(listed))};
    if (*inside.begin() == "..")
      throw input_error{
          fmt::format("{} is not in {}, the folder that is shipped", listed.string(), folder.string())};
    code.environment.push_back("TROUPE_REQUIREMENTS=" + inside.string());
  }
  // Write no .pyc files, which `troupe fetch` would take for the job's output.
  code.environment.insert(code.environment.begin(), "PYTHONDONTWRITEBYTECODE=1");
  return folder;
}

void await_head(head_connection& head, const std::string& job, const error& loss) {
  // The link also breaks if this process is paused, and then the head is still there.
  if (head.reconnect()) return;
  fmt::print(stderr, "troupe: {}; waiting for it to come back\n", loss.what());
  for (steady::duration waited{}; waited < reconnecting_time;) {
    const deadline began = steady::now();
    std::this_thread::sleep_for(250ms);
    if (head.reconnect()) return;
    waited += std::min<steady::duration>(steady::now() - began, attempt_time_max);
  }
  throw error{fmt::format("{}. The job may be going on: once the head is back, see `troupe logs -f {}`",
                          loss.what(), job)};
}

/// Each piece goes to the stream that the job wrote it to. Returns the job as it was at the end.
job_info print_output(head_connection& head, output_wanted next) {
  for (;;) {
    output_page page;
    try {
      page = head.client()->ask<output_page>(port::jobs, next);
    } catch (const worker_died_error& loss) {
      await_head(head, next.job, loss);
      continue;
    }
    if (page.pieces.empty()) return page.job;
    for (const auto& [stream, bytes] : page.pieces) {
      std::FILE* const out = stream == STDERR_FILENO ? stderr : stdout;
      if (std::fwrite(bytes.data(), 1, bytes.size(), out) != bytes.size() || std::fflush(out) != 0) {
        throw_system_error("write the job's output");
      }
    }
    next.job = page.job.name;
    next.position = page.position;
  }
}

/// Returns once the program has been started.
void start_job(head_connection& head, const job_submitted& request) try {
  head.client()->ask<std::monostate>(port::jobs, request);
} catch (const worker_died_error& loss) {
  await_head(head, request.name, loss);
  try {
    head.client()->ask<job_info>(port::jobs, job_wanted{.job = request.name});
  } catch (const input_error&) {
    throw error{fmt::format("{}, before it had the job: submit it again", loss.what())};
  }
}

}  // namespace

int submit(const target& cluster, const submit_options& options) {
  cancel_on_signal canceller;
  job_submitted request{.code = describe_job(options), .max_restarts = options.restarts};
  std::filesystem::path folder = options.working_dir;
  std::filesystem::path executable;
  std::optional<bundle_source> program;
  if (options.command.front().ends_with(".py") || !options.python.empty()) {
    folder = describe_script(options, request.code);
  } else if (!options.requirements.empty()) {
    throw input_error{"--requirements is for a Python script"};
  } else {
    executable = find_program(options.command.front());
    if (program.emplace(executable).bytes().empty())
      throw input_error{fmt::format("cannot submit {}: it is empty", options.command.front())};
  }
  const auto head = std::make_shared<head_connection>(cluster);
  if (program) {
    request.code.executable = head->client()->offer(std::move(*program));
    for (const std::filesystem::path each : own_libraries_of(executable))
      request.code.libraries.push_back({each.filename(), head->client()->offer(bundle_source{each})});
  }
  if (!folder.empty()) request.code.files = head->client()->offer(bundle_source{pack_folder(folder)});
  if (folder.empty()) request.near = host_name();
  const std::string& name = request.name;
  canceller.set_job(head, name);
  start_job(*head, request);
  if (options.detach) {
    fmt::print("{}\n", name);
    return 0;
  }
  fmt::print(stderr, "troupe: job {} started\n", name);
  const job_info job = print_output(*head, {.job = name, .follow = true});
  if (job.state == "cancelled") fmt::print(stderr, "troupe: job {} was cancelled\n", name);
  if (job.state == "failed") fmt::print(stderr, "troupe: job {} {}\n", name, job.reason);
  if (job.state == "failed" && !program && options.python.empty())
    fmt::print(stderr, "troupe: its interpreter was {}; --python names another\n", find_python({}).string());
  return job.status.value_or(1);
}

int logs(const target& cluster, const std::string& job, bool follow) {
  head_connection head{cluster};
  const job_info ended = print_output(head, {.job = job_meant_by(*head.client(), job), .follow = follow});
  // Scripts rely on status 0 for the other jobs, whatever became of them.
  return follow && ended.max_restarts > 0 ? ended.status.value_or(1) : 0;
}

int cancel(const target& cluster, const std::string& job) {
  head_client head = connect(cluster);
  const auto before = head.ask<job_info>(port::jobs, cancel_wanted{.job = job});
  if (before.state != "running") {
    fmt::print("Job {} had ended already.\n", before.name);
    return 0;
  }
  // Following from past the end of its output returns when the job has ended.
  head.ask<output_page>(port::jobs, output_wanted{.job = before.name, .position = INT64_MAX, .follow = true});
  fmt::print("Cancelled job {}.\n", before.name);
  return 0;
}

}  // namespace troupe::cli
