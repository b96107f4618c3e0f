#include "tables/table_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "base/text/progress_bar.hpp"
#include "parallel.hpp"
#include "tables/column_values.hpp"
#include "tables/table_files.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

constexpr std::int64_t slice_bytes = std::int64_t{2} << 20;
/// Slices are collected up to this size, so that small batches keep all cores busy too.
constexpr std::int64_t pending_bytes_max = std::int64_t{32} << 20;
/// A slice's memory: its cells, converted, and the writer's buffers.
constexpr std::int64_t bytes_per_slice = 8 * slice_bytes;

struct table_slice {
  data::batch rows;
  origin first;
  std::string title;
};

std::vector<std::int32_t> types_in(const data::named_column& column, table_of content, schema& names) {
  std::vector<std::int32_t> types;
  if (!holds_text(column.values)) {
    for (const std::int64_t type : whole_numbers_in(column, {})) {
      if (type < 0 || type > INT32_MAX)
        throw bad_cell{column.name, types.size(),
                       fmt::format("expected a type of 0 or more, found {}", type)};
      types.push_back(static_cast<std::int32_t>(type));
    }
    return types;
  }
  type_names known{names, content};
  const data::null_mask nulls = column.values.nulls();
  for (const std::string_view name : detail::datasets::text_in(column)) {
    if (name.empty() || nulls[types.size()])
      throw bad_cell{column.name, types.size(), "expected a type, found none"};
    types.push_back(known.type_of(name));
  }
  return types;
}

/// The features of a slice's rows.
class row_features {
public:
  /// With `is_update`, a null keeps what a node has.
  row_features(const table_plan& plan, const data::batch& rows, bool is_update) {
    for (const planned_feature& each : plan.features) {
      feature& added = features_.emplace_back(feature{each.form.value()});
      for (const std::string& name : each.columns) {
        const data::named_column column{name, rows[name]};
        added.defers_nulls =
            added.form.kind == feature_kind::untyped ||
            (is_update && each.columns.size() == 1 && null_keeps_value(column.values, added.form));
        if (!added.defers_nulls) refuse_nulls(column, added.form);
        added.columns.emplace_back(column, added.form);
      }
    }
  }

  /// Valid until the next call.
  std::string_view operator[](std::size_t row) {
    all_.clear();
    for (const auto& [form, columns, defers_nulls] : features_) {
      if (defers_nulls && columns.front().is_null(row)) {
        append_null(all_, form);
      } else if (columns.size() == 1) {
        append_feature(all_, {form, columns.front()[row]});
      } else {
        joined_.clear();
        for (const feature_cells& each : columns) joined_ += each[row];
        append_feature(all_, {form, joined_});
      }
    }
    return all_;
  }

private:
  struct feature {
    feature_form form;
    std::vector<feature_cells> columns{};
    bool defers_nulls = false;
  };

  std::vector<feature> features_;
  std::string all_;
  std::string joined_;
};

/// Throws `input_error` if one column of times has dates, and the other numbers on another scale.
bool are_dates(const table_plan& plan, const table_slice& slice, std::span<const std::int64_t> starts,
               std::span<const std::int64_t> ends) {
  const auto is_dated = [&](const std::string& name) {
    return !name.empty() &&
           (holds_dates(slice.rows[name]) || (plan.date_format && holds_text(slice.rows[name])));
  };
  const std::string& created = plan[column_role::created];
  const std::string& removed = plan[column_role::removed];
  const bool starts_are_dates = is_dated(created);
  if (starts_are_dates == is_dated(removed)) return starts_are_dates;
  if (std::ranges::none_of(starts_are_dates ? ends : starts, is_of_another_scale)) return true;
  throw input_error{fmt::format(
      "the column '{}' has numbers that are not seconds since 1970, beside dates. Give all times in one way",
      starts_are_dates ? removed : created)};
}

void add_rows(const table_plan& plan, const table_slice& slice, conversion& into) {
  using enum column_role;
  const auto column = [&](column_role role) {
    return data::named_column{plan[role], slice.rows[plan[role]]};
  };
  const auto optional = [&](column_role role, const auto& read) {
    return plan[role].empty() ? decltype(read(column(role))){} : read(column(role));
  };
  const bool is_of_edges = plan.content == table_of::edges;
  const id_cells sources{column(source), plan.ends.source_ids};
  const auto targets =
      is_of_edges ? std::optional<id_cells>{{column(target), plan.ends.target_ids}} : std::nullopt;
  const auto types =
      optional(type, [&](const auto& each) { return types_in(each, plan.content, into.names()); });
  const auto weights = optional(weight, weights_in);
  const auto starts =
      optional(created, [&](const auto& each) { return whole_numbers_in(each, 0, plan.date_format); });
  const auto ends = optional(
      removed, [&](const auto& each) { return whole_numbers_in(each, lifetime::never, plan.date_format); });
  row_features features{plan, slice.rows, into.options().append && !is_of_edges};

  spill::writer out{into.records()};
  if (!starts.empty() || !ends.empty()) out.note_times(are_dates(plan, slice, starts, ends));
  for (std::size_t row = 0; std::cmp_less(row, slice.rows.rows()); ++row) {
    if (const std::size_t ahead = row + 8; is_of_edges && std::cmp_less(ahead, slice.rows.rows())) {
      out.prefetch_implied(sources.id(ahead));
      out.prefetch_implied(targets->id(ahead));
    }
    const origin from{slice.first.file, (slice.first.offset + row) & origin::no_line};
    if (is_of_edges || !sources.name(row).empty())
      out.imply(sources.id(row), sources.name(row), from, plan.ends.source_type);
    if (is_of_edges) out.imply(targets->id(row), targets->name(row), from, plan.ends.target_type);
    out.add({sources.id(row),
             is_of_edges ? targets->id(row) : record::no_target,
             types.empty() ? plan.ends.type.value_or(0) : types[row],
             !weights.empty() ? weights[row]
             : is_of_edges    ? 1
                              : record::no_weight,
             features[row],
             {starts.empty() ? 0 : starts[row], ends.empty() ? lifetime::never : ends[row]},
             from},
            plan.ends.reverse_type);
  }
  out.flush();
}

class table_reader {
public:
  table_reader(const table_spec& spec, id_columns& ids, conversion& into)
      : spec_{spec}, ids_{ids}, into_{into}, progress_{into.options().progress, "reading", {}, "rows"} {}

  void begin(std::string title) {
    title_ = std::move(title);
    next_ = {into_.add_source({title_, true}).file, 0};
  }

  void add(const data::batch& rows) {
    if (rows.rows() == 0) return;
    naming_errors(title_, 0, [&] {
      if (!plan_) plan_ = plan_table(spec_, rows, ids_, into_);
      refine(*plan_, spec_, rows, into_);
    });
    const std::int64_t step = std::max<std::int64_t>(1, slice_bytes / (rows.bytes() / rows.rows() + 1));
    for (std::int64_t first = 0; first < rows.rows(); first += step) {
      pending_.push_back({rows.slice(first, std::min(first + step, rows.rows())), next_, title_});
      next_.offset = (next_.offset + pending_.back().rows.rows()) & origin::no_line;
    }
    pending_bytes_ += rows.bytes();
    if (pending_bytes_ >= pending_bytes_max) finish();
  }

  void finish() {
    auto next = pending_.begin();
    run_in_order(into_.options().memory_bytes / bytes_per_slice, [&]() -> parallel_job {
      if (next == pending_.end()) return {};
      return [this, &slice = *next++]() -> ordered_step {
        naming_errors(slice.title, slice.first.offset, [&] { add_rows(*plan_, slice, into_); });
        return [this, &slice] { progress_.advance(0, slice.rows.rows()); };
      };
    });
    pending_.clear();
    pending_bytes_ = 0;
  }

private:
  static void naming_errors(const std::string& title, std::uint64_t first_row,
                            detail::function_ref<void()> read) try {
    read();
  } catch (const bad_cell& bad) {
    throw input_error{fmt::format("{}, column '{}'{}: {}", title, bad.column,
                                  bad.row ? fmt::format(", row {}", first_row + *bad.row) : "", bad.problem)};
  } catch (const input_error& cause) {
    throw input_error{fmt::format("{}: {}", title, cause.what())};
  }

  const table_spec& spec_;
  id_columns& ids_;
  conversion& into_;
  detail::progress_bar progress_;
  std::string title_;
  origin next_;
  std::optional<table_plan> plan_;
  std::deque<table_slice> pending_;
  std::int64_t pending_bytes_ = 0;
};

}  // namespace

void read_table(const table_spec& spec, const table_rows& rows, id_columns& ids, conversion& into) {
  table_reader reader{spec, ids, into};
  if (const auto* path = std::get_if<std::filesystem::path>(&rows)) {
    read_table_files(
        *path,
        [&](const std::string& file) {
          reader.begin(spec.title.empty() ? file : fmt::format("{} in {}", spec.title, file));
        },
        [&](const data::batch& some) { reader.add(some); });
  } else if (reader.begin(spec.title); const auto* whole = std::get_if<data::batch>(&rows)) {
    reader.add(*whole);
  } else {
    for (const data::batch& block : std::get<data::dataset>(rows).iter_batches()) reader.add(block);
  }
  reader.finish();
}

}  // namespace troupe::graph::internal
