#include <iostream>

#include "command_line/command_line.hpp"

namespace troupe::cli {

void declare_usage_commands(command_line& line) {
  auto& word = line.slot<std::string>();
  auto& in_python = line.slot<bool>();
  auto& typed = line.slot<std::string>();

  CLI::App& making = line.add(line.root(), "new", "Write a small project that builds and runs",
                              [&] { return new_project(word, in_python); });
  making.add_option("NAME", word, "Its folder, which must be new or empty")->required();
  making.add_flag("--python", in_python, "In Python instead of C++");

  line.add(line.root(), "completion", "Print a script that makes a shell complete these commands",
           [&] { return print_completion(word); })
      .add_option("SHELL", word, "The shell that is to source it")
      ->required()
      ->check(CLI::IsMember({"bash", "fish", "zsh"}));
  line.add(line.root(), "complete", "Print the words that could end a line, for those scripts",
           [&] {
             for (const std::string& each : completions(outline_of(line.root()), typed))
               std::cout << each << '\n';
             return 0;
           })
      .group("")
      ->add_option("LINE", typed, "Up to the cursor");
  line.add(line.root(), "manual", "Print the reference to these commands",
           [&] {
             std::cout << (word == "man" ? manual_page : markdown_reference)(outline_of(line.root()));
             return 0;
           })
      .add_option("FORMAT", word, "For `man -l -`, or as Markdown")
      ->required()
      ->check(CLI::IsMember({"man", "markdown"}));
}

}  // namespace troupe::cli
