#include <fmt/format.h>

#include <algorithm>

#include "base/version.hpp"
#include "usage/outline.hpp"

namespace troupe::cli {
namespace {

struct term {
  std::string written;
  std::string meaning;
  bool operator==(const term&) const = default;
};

struct section {
  std::string title;
  std::string text;
  std::vector<term> terms{};
};

/// An option that more than this many commands have is explained only once.
constexpr std::ptrdiff_t repeats_max = 5;

const std::string exit_statuses = "The exit status is 0 for done, 1 for failed and 2 for wrong usage.";

section environment_section() {
  return {
      "Environment",
      "Programs read these too.",
      {{"TROUPE_HOME", "The folder with one cluster's state [default: $XDG_STATE_HOME/troupe]"},
       {"TROUPE_ADDRESS", "The cluster that programs attach to and commands talk to: auto, or HOST:PORT"},
       {"TROUPE_LOCAL", "A folder on this host for spill and the head's database, if the home is shared"},
       {"TROUPE_DUMP",
        "A folder where a program writes its calls, its profile and every stage of its graphs"},
       {"TROUPE_DISABLE_PASSES", "The passes that a program skips, with commas between them"},
       {"TROUPE_CACHE_BYTES", "The most that the cache of a head or a private node takes [default: 10 GiB]"},
       {"TROUPE_IN_PROCESS", "1 runs a C++ program's tasks and actors on threads of its own process"},
       {"TROUPE_DEBUG", "A C++ function or class, before which a worker waits for gdb"},
       {"TROUPE_RECORD", "0 turns off a job's graph, timeline and metrics"},
       {"TROUPE_ATTEMPT",
        "Set in a submitted job's processes: 1 at first, and one more after each restart"}}};
}

term term_of(const parameter& given, const std::string& value) {
  term made{fmt::format("{}{}{}", fmt::join(given.names, ", "), value.empty() ? "" : " ", value),
            given.description};
  if (!given.choices.empty()) made.meaning += fmt::format(". One of {}", fmt::join(given.choices, ", "));
  return made;
}

section section_of(const outline& command) {
  section made{command.path, command.description + "."};
  for (const parameter& each : command.arguments) {
    made.title += each.is_required ? " " + each.names.front() : " [" + each.names.front() + "]";
    made.terms.push_back(term_of(each, ""));
  }
  if (command.takes_program) made.title += " PROGRAM [ARGS...]";
  for (const parameter& each : command.options) {
    if (each.names.back() != "--help") made.terms.push_back(term_of(each, each.value));
  }
  return made;
}

void add_sections(const outline& command, std::vector<section>& into) {
  if (command.commands.empty() && !command.is_hidden) into.push_back(section_of(command));
  for (const outline& each : command.commands) add_sections(each, into);
}

/// Moves the common options out of `commands`, leaving a mention of each in the command's text.
section common_options_of(std::vector<section>& commands) {
  std::vector<term> all;
  for (const section& each : commands) all.insert(all.end(), each.terms.begin(), each.terms.end());
  section common{"Common options", "A command's section says which of these it takes."};
  for (const term& each : all) {
    if (std::ranges::count(all, each) > repeats_max && std::ranges::count(common.terms, each) == 0)
      common.terms.push_back(each);
  }
  for (section& command : commands) {
    std::vector<std::string> taken;
    for (const term& each : common.terms) {
      if (std::erase(command.terms, each) > 0)
        taken.push_back(each.written.substr(0, each.written.find(' ')));
    }
    if (!taken.empty()) command.text += fmt::format(" Takes {}.", fmt::join(taken, ", "));
  }
  return common;
}

std::vector<section> sections_of(const outline& root) {
  std::vector<section> sections;
  add_sections(root, sections);
  section common = common_options_of(sections);
  sections.push_back(std::move(common));
  sections.push_back(environment_section());
  return sections;
}

/// One line, which roff prints as it is.
std::string roff_text(std::string_view text) {
  std::string escaped = "\\&";
  for (const char each : text) {
    if (each == '-' || each == '\\') escaped += '\\';
    escaped += each == '\\' ? 'e' : each;
  }
  return escaped;
}

}  // namespace

std::string manual_page(const outline& root) {
  std::string page = ".TH TROUPE 1 \"\" \"troupe " TROUPE_VERSION "\"\n";
  page += ".SH NAME\ntroupe \\- run programs across a cluster\n";
  page += ".SH SYNOPSIS\n.B troupe\n.I COMMAND\n[\\fIOPTIONS\\fR]\n";
  page += fmt::format(".SH DESCRIPTION\n{}\n{}\n", root.description, exit_statuses);
  for (const section& each : sections_of(root)) {
    page += fmt::format(".SS {}\n{}\n", roff_text(each.title), roff_text(each.text));
    for (const auto& [written, meaning] : each.terms)
      page += fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff_text(written), roff_text(meaning));
  }
  return page;
}

std::string markdown_reference(const outline& root) {
  std::string page = "# Commands\n\n<!-- Written by: troupe manual markdown -->\n\n";
  page += fmt::format("`man troupe` and each command's `--help` say the same. {}\n", exit_statuses);
  for (const section& each : sections_of(root)) {
    page += fmt::format("\n## {}\n\n{}\n", each.title, each.text);
    if (!each.terms.empty()) page += "\n| Name | Meaning |\n|---|---|\n";
    for (const auto& [written, meaning] : each.terms)
      page += fmt::format("| `{}` | {} |\n", written, meaning);
  }
  return page;
}

}  // namespace troupe::cli
