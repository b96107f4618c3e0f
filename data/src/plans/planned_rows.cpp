#include "troupe/data/planned_rows.hpp"

#include "execution/cursors.hpp"
#include "plans/plan.hpp"
#include "troupe/detail/dag/render.hpp"

namespace troupe::data {

using namespace detail::datasets;

namespace {

batch count_rows(const batch& block) {
  return {{"rows", tensor<std::int64_t>::from({block.rows()})}};
}

}  // namespace

std::int64_t planned_rows::count() const {
  const outline known = outline_of(plan());
  if (!known.epochs) throw input_error{"a pipeline that repeats for ever cannot be counted"};
  std::int64_t total = 0;
  if (known.rows) {
    if (!__builtin_mul_overflow(*known.rows, *known.epochs, &total)) return total;
    throw input_error{"this pipeline has more rows than 64 bits can count"};
  }
  for (const batch& block : planned_rows{extended(plan(), make_mapper<count_rows>())}.iter_batches()) {
    total += block.column<std::int64_t>("rows")[0];
  }
  return total;
}

stream<batch> planned_rows::iter_batches(const batch_options& options) const {
  return batches_of(plan_, options);
}

stream<epoch> planned_rows::iter_epochs() const {
  return epochs_of(plan_);
}

}  // namespace troupe::data

std::string troupe::to_dot(const data::planned_rows& rows) {
  return render({run_passes(rows.plan())}, detail::dag::format::dot);
}

void troupe::save_drawing(const data::planned_rows& rows, const std::filesystem::path& file) {
  detail::dag::write_drawing(file, render({run_passes(rows.plan())}, detail::dag::format_of(file)));
}
