#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace troupe::cli {

struct parameter {
  std::vector<std::string> names;
  std::string description;
  std::string value;  ///< Such as `FILE`. Empty for a flag.
  std::vector<std::string> choices;
  bool is_required = false;
};

/// What a command takes. Completion, spelling advice and the manual all come from this.
struct outline {
  std::string name;
  std::string path;  ///< Such as `troupe graph convert`.
  std::string description;
  bool is_hidden = false;
  bool takes_program = false;  ///< The words from the first argument on are not troupe's.
  std::vector<parameter> arguments{};
  std::vector<parameter> options{};
  std::vector<outline> commands{};

  std::vector<std::string> command_names() const;
  std::vector<std::string> option_names() const;
};

/// Where the words of a command line lead.
struct place {
  const outline* command;
  const parameter* awaits_value = nullptr;
  std::size_t arguments_given = 0;
  bool is_past_options = false;
  std::optional<std::string> stranger{};  ///< The first word that `command` does not know.
};

/// `words` leave out the executable's name.
place follow(const outline& root, std::span<const std::string> words);

/// What the last word of an unfinished line could become. None means a file's name.
std::vector<std::string> completions(const outline& root, const std::string& line);

/// Names the first unknown command or option, and what it may have been meant as.
std::optional<std::string> spelling_advice(const outline& root, std::span<const std::string> words);

std::string manual_page(const outline& root);
std::string markdown_reference(const outline& root);

}  // namespace troupe::cli
