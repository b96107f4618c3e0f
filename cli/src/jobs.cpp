#include <fmt/format.h>
#include <unistd.h>

#include <sstream>

#include "connect.hpp"
#include "launch/environment.hpp"
#include "troupe/errors.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

bool is_executable(const std::filesystem::path& file) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0;
}

/// Like a shell, but a bare name may also be a file in the current folder.
std::filesystem::path find_program(const std::string& name) {
  if (is_executable(name)) return name;
  std::istringstream folders{name.find('/') == std::string::npos ? environment_variable("PATH") : ""};
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (auto file = std::filesystem::path{folder} / name; is_executable(file)) return file;
  }
  std::error_code ignored;
  throw input_error{
      fmt::format("cannot submit {}: {}", name,
                  std::filesystem::exists(name, ignored) ? "it is not an executable file" : "no such file")};
}

code_bundle describe_job(const submit_options& options, const bundle_source& program) {
  if (program.bytes().empty())
    throw input_error{fmt::format("cannot submit {}: it is empty", options.command.front())};
  code_bundle code{program.hash(), program.bytes().size(), options.command, troupe_variables(),
                   working_folder()};
  for (const std::string& variable : options.environment) {
    const std::size_t equals = variable.find('=');
    if (equals == 0 || equals == std::string::npos || variable.find_first_of(" \t\n") < equals) {
      throw input_error{fmt::format("--env takes NAME=VALUE, not '{}'", variable)};
    }
    code.environment.push_back(variable);
  }
  if (options.working_dir.empty()) return code;
  if (!std::filesystem::is_directory(options.working_dir)) {
    throw input_error{fmt::format("--working-dir: there is no folder {}", options.working_dir)};
  }
  code.folder = std::filesystem::absolute(options.working_dir);
  return code;
}

/// Each piece goes to the stream that the job wrote it to. Returns the job as it was at the end.
job_info print_output(head_client& head, const std::string& job, bool follow) {
  for (output_wanted next{.job = job, .follow = follow};;) {
    const auto page = head.ask<output_page>(port::jobs, next);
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

}  // namespace

int submit(const target& cluster, const submit_options& options) {
  const auto program = std::make_shared<const bundle_source>(find_program(options.command.front()));
  const job_submitted request{.code = describe_job(options, *program), .detached = options.detach};
  head_client head = connect(cluster);
  head.offer(program);
  const auto name = head.ask<std::string>(port::jobs, request);
  if (options.detach) {
    fmt::print("{}\n", name);
    return 0;
  }

  fmt::print(stderr, "troupe: job {} started\n", name);
  const job_info job = print_output(head, name, true);
  if (job.state == "cancelled") fmt::print(stderr, "troupe: job {} was cancelled\n", name);
  if (job.state == "failed") fmt::print(stderr, "troupe: job {} {}\n", name, job.reason);
  return job.status.value_or(1);
}

int logs(const target& cluster, const std::string& job, bool follow) {
  head_client head = connect(cluster);
  print_output(head, job, follow);
  return 0;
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
