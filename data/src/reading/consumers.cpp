// The ways to read a plan to its end, other than by batches.

#include <fmt/format.h>

#include "batches/gather.hpp"
#include "execution/run.hpp"
#include "files/output_file.hpp"

namespace troupe::data {

using namespace detail::datasets;

namespace {

outline finite_outline(const plan& built, std::string_view verb) {
  outline known = outline_of(built);
  if (!known.epochs) throw input_error{fmt::format("a pipeline that repeats for ever cannot be {}", verb)};
  return known;
}

dataset stored(stored_source blocks, const plan& origin) {
  label named{"materialized", counted(std::ssize(blocks.blocks), "block")};
  const auto made = extended({.options = origin.options}, std::move(named), {std::move(blocks)});
  made->latest = origin.latest;
  return dataset{made};
}

generator<dataset> windows_of(plan built) {  // NOLINT(performance-unnecessary-value-param)
  run running{built, std::nullopt};
  const flow blocks = running.open(0, running.known().epochs.value_or(INT64_MAX));
  stored_source window;
  bool has_rows = false;
  while (const std::optional<item> each = running.next(blocks)) {
    if (const block* made = each->next.get()) {
      window.blocks.push_back({made->results.front(), *made->rows, *made->bytes});
      if (!window.no_rows && made->rows > 0 && !made->no_rows.columns().empty())
        window.no_rows = made->no_rows;
      has_rows = has_rows || made->rows > 0;
    } else if (each == mark::window_end) {
      if (!window.no_rows) window.no_rows = running.known().no_rows;
      const dataset whole = stored(std::exchange(window, {}), built);
      co_yield whole;
    } else if (!std::exchange(has_rows, false) && !running.known().epochs) {
      break;
    }
  }
}

void write(const plan& built, std::filesystem::path file, const char* extension, output_format format) {
  batch no_rows = finite_outline(built, "written").no_rows.value_or(batch{});
  if (std::error_code ignored; !file.empty() && (!file.has_filename() || is_directory(file, ignored)))
    file /= fmt::format("data.{}", extension);
  if (const std::string packing = file.extension();
      packing == ".xz" || packing == ".bz2" || packing == ".zst" || packing == ".zip")
    throw input_error{fmt::format("cannot write {}: the only compression is .gz", file.string())};
  format.is_compressed = file.extension() == ".gz";

  output_file out{file};
  std::int64_t rows = 0;

  const planned_rows blocks{finished_with(built, fmt::format("write_{}", extension), write_rows{format})};
  for (const written_rows& each : blocks.iter_rows<written_rows>()) {
    if (rows == 0) {
      no_rows = each.no_rows;
      out.append(file_head(no_rows, 0, format).span());
    }
    require_same_columns(no_rows, each.no_rows);
    out.append(each.bytes.span());
    rows += each.rows;
  }
  out.commit(file_head(no_rows, rows, format).span());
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
  return total;
}

batch planned_rows::take(std::int64_t rows) const {
  auto limited = *with_limit(plan(), rows);
  limited.latest = plan().latest;
  std::vector<batch> parts;
  for (const batch& part : planned_rows{std::make_shared<detail::datasets::plan>(limited)}.iter_batches()) {
    // Each epoch has a limit of its own.
    rows -= parts.emplace_back(part.slice(0, std::min(rows, part.rows()))).rows();
    if (rows == 0) break;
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

void planned_rows::write_csv(const std::filesystem::path& file, const csv_output_options& options) const {
  const bool is_tsv = file.extension() == ".tsv" || file.stem().extension() == ".tsv";
  write(plan(), file, "csv",
        {.kind = output_kind::csv,
         .csv = {options.separator.value_or(is_tsv ? '\t' : ','), options.guard_formulas}});
}

void planned_rows::write_jsonl(const std::filesystem::path& file) const {
  write(plan(), file, "jsonl", {output_kind::jsonl});
}

void planned_rows::write_npy(const std::filesystem::path& file, const std::string& column) const {
  write(plan(), file, "npy", {.kind = output_kind::npy, .column = column});
}

}  // namespace troupe::data
