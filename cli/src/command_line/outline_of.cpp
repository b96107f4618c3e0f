#include "command_line/command_line.hpp"

namespace troupe::cli {
namespace {

/// CLI11 tells an option's choices only in its type's name, as `TEXT:{dot,svg}`.
parameter parameter_of(const CLI::Option& option, std::vector<std::string> names) {
  const std::string type = option.get_expected_max() > 0 ? option.get_type_name() : "";
  const std::size_t set = type.find(":{");
  parameter found{std::move(names), option.get_description(), type.substr(0, set), {}, option.get_required()};
  if (set != std::string::npos)
    found.choices = CLI::detail::split(type.substr(set + 2, type.size() - set - 3), ',');
  return found;
}

}  // namespace

outline outline_of(const CLI::App& command, const std::string& parents) {
  outline found{command.get_name(), parents + command.get_name(), command.get_description(),
                command.get_group().empty(), command.get_prefix_command()};
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_positional()) found.arguments.push_back(parameter_of(*option, {option->get_name(true)}));
    std::vector<std::string> names;
    for (const std::string& letter : option->get_snames()) names.push_back("-" + letter);
    for (const std::string& word : option->get_lnames()) names.push_back("--" + word);
    if (!names.empty()) found.options.push_back(parameter_of(*option, std::move(names)));
  }
  for (const CLI::App* each : command.get_subcommands([](const CLI::App*) { return true; }))
    found.commands.push_back(outline_of(*each, found.path + " "));
  return found;
}

}  // namespace troupe::cli
