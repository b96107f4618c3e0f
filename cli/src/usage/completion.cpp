#include <iterator>
#include <sstream>

#include "usage/outline.hpp"

namespace troupe::cli {
namespace {

std::vector<std::string> words_that_fit(const place& at, const std::string& begun) {
  if (at.stranger || at.is_past_options) return {};
  if (at.awaits_value) return at.awaits_value->choices;
  if (begun.starts_with('-')) return at.command->option_names();
  if (at.arguments_given < at.command->arguments.size())
    return at.command->arguments[at.arguments_given].choices;
  return at.command->command_names();
}

}  // namespace

std::vector<std::string> completions(const outline& root, const std::string& line) {
  const std::size_t last_space = line.rfind(' ');
  const std::string begun = line.substr(last_space + 1);
  std::istringstream finished{line.substr(0, last_space)};
  const std::vector<std::string> words{std::istream_iterator<std::string>{finished}, {}};
  if (words.empty()) return {};

  std::vector<std::string> found = words_that_fit(follow(root, std::span{words}.subspan(1)), begun);
  std::erase_if(found, [&](const std::string& each) { return !each.starts_with(begun); });
  return found;
}

}  // namespace troupe::cli
