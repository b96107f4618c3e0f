#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "troupe/pass.hpp"

namespace troupe {

struct optimize_options {
  /// The names of passes to leave out, or `all`.
  std::vector<std::string> disable{};
  /// User-defined passes, which run in order before the built-in passes.
  std::vector<pass> passes{};
};

/// While the scope lives, its options apply to every DAG that this thread executes, optimises or compiles.
class optimize_scope {
public:
  /// Throws `input_error` for a name that no pass has, and for a pass without a valid name of its own.
  [[nodiscard]] explicit optimize_scope(optimize_options options);
  optimize_scope(const optimize_scope&) = delete;
  optimize_scope& operator=(const optimize_scope&) = delete;
  ~optimize_scope();
};

struct pass_setting {
  std::string name{};
  std::string disabled_by{};  ///< `option`, `scope` or `TROUPE_DISABLE_PASSES`; empty if the pass is enabled.
};

struct pass_settings {
  std::vector<pass_setting> passes{};  ///< In the order in which they run.
};

/// The combined effect of `options`, this thread's scopes and the environment.
pass_settings passes_in_force(const optimize_options& options = {});

std::ostream& operator<<(std::ostream& out, const pass_settings& settings);

}  // namespace troupe
