
#include "data/batches/gather.hpp"
#include "data/batches/unify.hpp"
#include "execution/run.hpp"

namespace troupe::data {

using namespace detail::datasets;

namespace {

dataset stored(stored_source blocks, const plan& origin) {
  label named{"materialized", counted(std::ssize(blocks.blocks), "block")};
  const auto made = extended({.options = origin.options}, std::move(named), {std::move(blocks)});
  made->latest = origin.latest;
  return dataset{made};
}

generator<dataset> windows_of(plan built) {  // NOLINT(performance-unnecessary-value-param)
  run running{built, std::nullopt};
  const block_stream blocks = running.open(0, running.known().epochs.value_or(INT64_MAX));
  stored_source window;
  bool has_rows = false;
  bool are_alike = true;
  while (const std::optional<item> each = running.next(blocks)) {
    if (const block* made = each->next.get()) {
      window.blocks.push_back({made->results.front(), *made->rows, *made->bytes});
      if (made->rows > 0) {
        // The columns are known only if all blocks have the same.
        if (!window.no_rows) window.no_rows = made->no_rows;
        are_alike = are_alike && have_same_columns(*window.no_rows, made->no_rows);
      }
      has_rows = has_rows || made->rows > 0;
    } else if (each == mark::window_end) {
      if (!window.no_rows) window.no_rows = running.known().no_rows;
      if (!std::exchange(are_alike, true)) window.no_rows.reset();
      const dataset whole = stored(std::exchange(window, {}), built);
      co_yield whole;
    } else if (!std::exchange(has_rows, false) && !running.known().epochs) {
      break;
    }
  }
}

}  // namespace

std::int64_t planned_rows::count() const {
  const outline known = finite_outline(plan(), "counted");
  std::int64_t total = 0;
  if (known.rows) {
    if (!__builtin_mul_overflow(*known.rows, *known.epochs, &total)) return total;
    throw input_error{"this pipeline has more rows than 64 bits can count"};
  }
  const planned_rows counts{finished_with(plan(), "count", count_rows{})};
  for (const std::int64_t rows : counts.iter_rows<std::int64_t>()) total += rows;
  const std::scoped_lock lock{plan().latest->mutex};
  plan().latest->counted_rows = total;
  return total;
}

batch planned_rows::take(std::int64_t rows) const {
  auto limited = rows == INT64_MAX ? plan() : *with_limit(plan(), rows);
  limited.latest = plan().latest;
  std::vector<batch> parts;
  for (const batch& part : planned_rows{std::make_shared<detail::datasets::plan>(limited)}.iter_batches()) {
    // Each epoch has a limit of its own.
    rows -= parts.emplace_back(part.slice(0, std::min(rows, part.rows()))).rows();
    if (rows == 0 && outline_of(limited).epochs != 1) break;
  }
  return parts.empty() ? outline_of(plan()).no_rows.value_or(batch{}) : concatenate(std::move(parts));
}

dataset dataset::materialize() const {
  for (const dataset& only : windows_of(plan())) return only;
  return stored({}, plan());
}

generator<dataset> pipeline::iter_windows() const {
  return windows_of(plan());
}

}  // namespace troupe::data
