#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "troupe/pass.hpp"

namespace troupe {

struct optimize_options {
  /// The names of passes to leave out, or `all`.
  std::vector<std::string> disable{};
  /// These run first, in order.
  std::vector<pass> passes{};
};

/// While it lives, its options are added to those of every DAG that this thread executes, optimises or
/// compiles.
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

/// What `options`, this thread's scopes and the environment come to.
pass_settings passes_in_force(const optimize_options& options = {});

std::ostream& operator<<(std::ostream& out, const pass_settings& settings);

}  // namespace troupe
