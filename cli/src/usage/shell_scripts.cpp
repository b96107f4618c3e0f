#include <fmt/core.h>

#include "commands.hpp"

namespace troupe::cli {
namespace {

constexpr std::string_view bash_script =
#include "embedded/troupe.bash.inc"
    ;
constexpr std::string_view fish_script =
#include "embedded/troupe.fish.inc"
    ;
constexpr std::string_view zsh_script =
#include "embedded/troupe.zsh.inc"
    ;

}  // namespace

int print_completion(const std::string& shell) {
  fmt::print("{}", shell == "bash" ? bash_script : shell == "fish" ? fish_script : zsh_script);
  return 0;
}

}  // namespace troupe::cli
