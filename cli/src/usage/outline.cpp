#include "usage/outline.hpp"

#include <algorithm>
#include <cctype>

namespace troupe::cli {
namespace {

bool is_option(const std::string& word) {
  return word.size() > 1 && word[0] == '-' && !std::isdigit(static_cast<unsigned char>(word[1]));
}

void follow_option(place& at, const std::string& word) {
  const std::string name = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
  const auto found = std::ranges::find_if(
      at.command->options, [&](const parameter& each) { return std::ranges::count(each.names, name) > 0; });
  if (found == at.command->options.end()) {
    at.stranger = name;
  } else if (!found->value.empty() && name == word) {
    at.awaits_value = &*found;
  }
}

void follow_command(place& at, const std::string& word) {
  const auto found = std::ranges::find(at.command->commands, word, &outline::name);
  if (found == at.command->commands.end()) {
    at.stranger = word;
  } else {
    at.command = &*found;
  }
}

}  // namespace

std::vector<std::string> outline::command_names() const {
  std::vector<std::string> names;
  for (const outline& each : commands) {
    if (!each.is_hidden) names.push_back(each.name);
  }
  return names;
}

std::vector<std::string> outline::option_names() const {
  std::vector<std::string> names;
  for (const parameter& each : options) names.insert(names.end(), each.names.begin(), each.names.end());
  return names;
}

place follow(const outline& root, std::span<const std::string> words) {
  place at{&root};
  for (const std::string& word : words) {
    if (at.stranger || at.is_past_options) break;
    if (at.awaits_value) {
      at.awaits_value = nullptr;
    } else if (word != "--" && is_option(word)) {
      follow_option(at, word);
    } else if (word == "--" || at.command->takes_program) {
      at.is_past_options = true;
    } else if (at.command->commands.empty()) {
      ++at.arguments_given;
    } else {
      follow_command(at, word);
    }
  }
  return at;
}

}  // namespace troupe::cli
