#pragma once

#include "plans/plan.hpp"

namespace troupe::detail::datasets {

/// What is known of a plan's result without running it.
struct outline {
  std::optional<std::int64_t> blocks{};  ///< In each epoch, as are `rows` and `windows`.
  std::optional<std::int64_t> rows{};
  std::optional<data::batch> no_rows{};
  std::optional<std::int64_t> windows = 1;
  const window_source* sequence = nullptr;  ///< If it begins with `from_iterable`.
  bool repeats = false;
  std::optional<std::int64_t> epochs = 1;  ///< None means for ever.
  int pipeline_stages = 0;                 ///< 0 for a dataset.
};

/// Throws `input_error` if a named column is known to be missing. `to_print` also uses earlier counts.
outline outline_of(const plan& built, bool to_print = false);
/// Throws `input_error` if it repeats for ever, and so cannot be `verb`.
outline finite_outline(const plan& built, std::string_view verb);

}  // namespace troupe::detail::datasets
