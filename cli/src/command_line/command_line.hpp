#pragma once

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "commands.hpp"
#include "troupe/number.hpp"
#include "usage/outline.hpp"

namespace troupe::cli {

class command_line {
public:
  /// Returns the exit status.
  using action = std::function<int()>;
  using remote_action = std::function<int(const target&)>;

  command_line(int argc, char** argv);

  CLI::App& root() { return app_; }
  const std::vector<const char*>& arguments() const { return arguments_; }

  /// Storage for an option's value, which lives as long as the `command_line`.
  template <class T>
  T& slot() {
    return *static_cast<T*>(slots_.emplace_back(std::make_shared<T>()).get());
  }

  CLI::App& add(CLI::App& parent, const char* name, const char* description, action perform);
  CLI::App& add_remote(CLI::App& parent, const char* name, const char* description, remote_action perform);
  /// For a command that talks to a head and takes `--json`.
  CLI::App& add_listing(CLI::App& parent, const char* name, const char* description,
                        std::function<int(const target&, bool json)> print);

  int run();

private:
  std::vector<const char*> arguments_;
  CLI::App app_{"troupe runs C++ and Python programs across a cluster.", "troupe"};
  std::vector<std::shared_ptr<void>> slots_;
  action chosen_;
};

void declare_cluster_commands(command_line& line);
void declare_job_commands(command_line& line);
void declare_cache_commands(command_line& line);
void declare_observing_commands(command_line& line);
void declare_serving_commands(command_line& line);
void declare_graph_commands(command_line& line);
void declare_usage_commands(command_line& line);

outline outline_of(const CLI::App& command, const std::string& parents = "");

void add_address_option(CLI::App& command, std::string& address);
void add_job_argument(CLI::App& command, std::string& job);
void add_job_or_application_argument(CLI::App& command, std::string& job);

template <class T>
CLI::Validator from_to(T least, T most) {
  return {[=](std::string& given) {
            return CLI::Range{least, most}(given).empty()
                       ? ""
                       : fmt::format("give a number from {} to {}, not {}", least, most, given);
          },
          ""};
}

/// `Value` is a `number<T>`, or an optional one.
template <class T, class Value>
CLI::Option* add_number(CLI::App& command, const char* name, Value& value, const char* description) {
  return command.add_option_function<T>(
      name, [&value](T given) { value = given; }, description);
}

}  // namespace troupe::cli
