#include "launch/job_process.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <fstream>

#include "base/machine/crash_trace.hpp"
#include "base/machine/machine.hpp"
#include "services/launch/environment.hpp"
#include "services/launch/libraries.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t read_bytes = std::size_t{64} << 10;
/// A pipe holds 1 MiB at most. Anything more after the exit comes from a process that escaped the group.
constexpr int final_reads_max = 32;
/// Enough of standard error to hold the loader's complaint about a missing library.
constexpr std::size_t first_errors_bytes = 4096;

std::vector<std::string> environment_for(const installed_code& installed,
                                         const std::vector<std::string>& variables) {
  std::vector<std::string> all = environment_with(variables);
  if (installed.libraries.empty()) return all;
  constexpr std::string_view name = "LD_LIBRARY_PATH=";
  std::string search{name};
  for (const bundle_file& each : installed.libraries) search += each->parent_path().string() + ':';
  const auto given =
      std::ranges::find_if(all, [&](const std::string& each) { return each.starts_with(name); });
  std::string& variable = given == all.end() ? all.emplace_back(name) : *given;
  // An empty entry would stand for the working folder.
  if (variable == name) search.pop_back();
  variable.replace(0, name.size(), search);
  return all;
}

}  // namespace

child_config config_for(const installed_code& installed, const std::vector<std::string>& variables) {
  const code_bundle& code = installed.code;
  std::vector<std::string> arguments = code.command.empty() ? code.arguments : code.command;
  // An interpreter finds its packages from this.
  if (!code.command.empty()) arguments.front() = *installed.executable;
  return {*installed.executable, std::move(arguments), environment_for(installed, variables),
          installed.folder ? installed.folder->path().string() : code.folder};
}

job_on_node::job_on_node(outbox& out, job_reports* head, std::string name)
    : out_{out}, head_{head}, name_{std::move(name)} {
  tell_head(job_presence{name_, true});
}

job_on_node::~job_on_node() {
  tell_head(job_presence{name_, false});
}

bool job_on_node::send_output(output_written output) const {
  if (terminal_) {
    out_.send(terminal_, output);
    output.receipt = -1;
  }
  if (!output.bytes.empty())
    tell_head(output_written{output.name, output.stream, output.bytes, output.receipt});
  return terminal_ || !output.bytes.empty();
}

job_process::job_process(process_host& host, std::shared_ptr<job_on_node> presence, installed_code code,
                         std::vector<std::string> variables, const std::string& orders, endpoint worker,
                         fork_server* server)
    : host_{host},
      presence_{std::move(presence)},
      code_{std::move(code)},
      crash_trace_{shared_memory("troupe-crash", 0)} {
  pipe_ends output = presence_->has_head() ? make_pipe() : pipe_ends{};
  pipe_ends errors = presence_->has_head() ? make_pipe() : pipe_ends{};
  variables.push_back(orders);
  child_config config = config_for(code_, variables);
  config.output = output.writing.get();
  config.errors = errors.writing.get();
  config.crash_trace = crash_trace_.get();
  const std::optional<pid_t> forked = server ? server->fork(config, orders) : std::nullopt;
  if (forked) {
    child_.emplace(*forked);
  } else {
    child_.emplace(config);
  }
  // If memory runs out between two checks, the kernel should kill a job's process rather than the node.
  std::ofstream{fmt::format("/proc/{}/oom_score_adj", child_->pid())} << 500;
  host_.arm(child_->ended().get());
  if (!presence_->has_head()) return;

  if (worker) tag_ = fmt::format("(worker {} pid={}) ", to_string(worker), child_->pid());
  streams_.push_back({STDOUT_FILENO, std::move(output.reading)});
  streams_.push_back({STDERR_FILENO, std::move(errors.reading)});
  for (const stream& each : streams_) host_.arm(each.pipe.get());
}

job_process::~job_process() {
  host_.forget(child_->ended().get());
  for (const stream& each : streams_) host_.forget(each.pipe.get());
}

bool job_process::owns(int fd) const {
  return fd == child_->ended().get() ||
         std::ranges::any_of(streams_, [&](const stream& each) { return each.pipe.get() == fd; });
}

std::optional<exit_status> job_process::on_ready(int fd) {
  for (stream& each : streams_) {
    if (each.pipe.get() != fd) continue;
    if (each.awaits_receipt) return std::nullopt;
    const bool is_open = forward(each) != read_result::closed;
    if (is_open && !each.awaits_receipt) host_.arm(fd);
    return std::nullopt;
  }
  std::optional<exit_status> status = child_->reap();
  if (!status) return status;
  const mapping trace{crash_trace_, mapping::access::read};
  status->reason += readable_trace(buffer{nullptr, trace.bytes()}.text());
  for (stream& each : streams_) {
    for (int reads = 0; reads < final_reads_max && forward(each) == read_result::more;) ++reads;
  }
  if (const auto missing = library_missed_in(first_errors_); missing && status->code == 127) {
    status->reason = fmt::format("could not start, since the host {} lacks the library {}: install it there",
                                 host_name(), *missing);
  }
  return status;
}

void job_process::on_output_stored(int fd) {
  for (stream& each : streams_) {
    if (each.pipe.get() == fd && std::exchange(each.awaits_receipt, false)) host_.arm(fd);
  }
}

job_process::read_result job_process::forward(stream& from) {
  std::string text(read_bytes, '\0');
  const ssize_t count = read(from.pipe.get(), text.data(), text.size());
  if (count < 0) return errno == EAGAIN || errno == EINTR ? read_result::dry : read_result::closed;
  text.resize(static_cast<std::size_t>(count));
  if (from.number == STDERR_FILENO)
    first_errors_ += text.substr(0, first_errors_bytes - first_errors_.size());
  if (!tag_.empty()) text = tag_lines(from, text, count == 0);

  if (!text.empty() || from.is_progress) {
    from.awaits_receipt =
        presence_->send_output({presence_->name(), from.number, buffer{nullptr, bytes_of(text)},
                                from.pipe.get(), tag_, from.is_progress ? from.unfinished_line : ""});
  }
  return count == 0 ? read_result::closed : read_result::more;
}

std::string job_process::tag_lines(stream& from, std::string_view text, bool is_last) const {
  std::string& line = from.unfinished_line;
  std::string tagged;
  const auto finish_line = [&] {
    // Nested bars move the cursor by these, which would garble other workers' lines.
    const bool only_moves = boost::contains(line, "\x1b[A") || from.is_progress;
    boost::erase_all(line, "\x1b[A");
    if (!only_moves || line.find_first_not_of(' ') != std::string::npos) tagged += tag_ + line + '\n';
    line.clear();
    from.is_progress = false;
  };
  for (const char c : text) {
    if (std::exchange(from.has_returned, c == '\r') && c != '\r' && c != '\n') {
      line.clear();
      from.is_progress = true;
    }
    if (c != '\n' && c != '\r') line += c;
    if (c == '\n' || line.size() >= read_bytes) finish_line();
  }
  if (is_last && !line.empty()) finish_line();
  return tagged;
}

}  // namespace troupe::detail
