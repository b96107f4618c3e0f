#include "command_line/command_line.hpp"

#include <algorithm>
#include <iostream>

#include "base/version.hpp"

namespace troupe::cli {
namespace {

constexpr int status_wrong_usage = 2;

/// Reverses the words for CLI11. Drops a `--` before a program, at which CLI11 would leave `submit`.
std::vector<std::string> words_to_parse(const CLI::App& app, std::vector<std::string> words) {
  if (const auto dashes = std::ranges::find(words, "--"); dashes != words.end()) {
    const outline all = outline_of(app);
    const place at = follow(all, {words.begin(), dashes});
    if (at.command->takes_program && !at.is_past_options && !at.awaits_value) words.erase(dashes);
  }
  return {words.rbegin(), words.rend()};
}

}  // namespace

command_line::command_line(int argc, char** argv) : arguments_{argv, argv + argc} {
  app_.set_version_flag("--version", "troupe " TROUPE_VERSION);
  app_.require_subcommand(0, 1);
}

CLI::App& command_line::add(CLI::App& parent, const char* name, const char* description, action perform) {
  return *parent.add_subcommand(name, description)->callback([this, perform = std::move(perform)] {
    chosen_ = perform;
  });
}

CLI::App& command_line::add_remote(CLI::App& parent, const char* name, const char* description,
                                   remote_action perform) {
  auto& cluster = slot<target>();
  CLI::App& command =
      add(parent, name, description, [&cluster, perform = std::move(perform)] { return perform(cluster); });
  add_address_option(command, cluster.address);
  command
      .add_option("--credentials", cluster.credentials,
                  "Your file for the cluster; by default TROUPE_CREDENTIALS")
      ->type_name("FILE");
  return command;
}

CLI::App& command_line::add_listing(CLI::App& parent, const char* name, const char* description,
                                    std::function<int(const target&, bool json)> print) {
  auto& json = slot<bool>();
  CLI::App& command =
      add_remote(parent, name, description,
                 [&json, print = std::move(print)](const target& cluster) { return print(cluster, json); });
  command.add_flag("--json", json, "Print JSON");
  return command;
}

int command_line::run() {
  const std::vector<std::string> words{arguments_.begin() + (arguments_.empty() ? 0 : 1), arguments_.end()};
  try {
    app_.parse(words_to_parse(app_, words));
  } catch (const CLI::ParseError& wrong) {
    if (wrong.get_exit_code() == 0) return app_.exit(wrong);
    const auto advice = spelling_advice(outline_of(app_), words);
    std::cerr << (advice ? "troupe: " + *advice + '\n' : CLI::FailureMessage::simple(&app_, wrong));
    return status_wrong_usage;
  }
  if (chosen_) return chosen_();
  std::cerr << app_.help();
  return status_wrong_usage;
}

void add_address_option(CLI::App& command, std::string& address) {
  command.add_option("--address", address, "The head [default: the cluster in TROUPE_HOME]")
      ->type_name("HOST:PORT")
      ->envname("TROUPE_ADDRESS");
}

void add_job_or_application_argument(CLI::App& command, std::string& job) {
  command.add_option("JOB", job, "A job's id, a unique prefix of it, 'last', or an application's name")
      ->required();
}

void add_job_argument(CLI::App& command, std::string& job) {
  command.add_option("JOB", job, "A job's id, a unique prefix of it, or 'last'")->required();
}

}  // namespace troupe::cli
