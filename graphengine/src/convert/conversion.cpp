#include "convert/conversion.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/progress_bar.hpp"
#include "convert/build_tasks.hpp"
#include "convert/stored_records.hpp"
#include "parallel.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

/// This size fixes the bucket count, and so seeded draws. It must not depend on the machine or the options.
constexpr std::uint64_t bucket_build_bytes = std::uint64_t{256} << 20;
/// A query may look in each layer.
constexpr std::size_t layers_max = 8;

const conversion_options& checked(const std::filesystem::path& output, const conversion_options& options) {
  if (options.shards < 0)
    throw input_error{fmt::format("shards must be 0 or more, not {}", options.shards.value())};
  if (options.memory_bytes <= 0)
    throw input_error{fmt::format("memory_bytes must be positive, not {}", options.memory_bytes.value())};
  if (options.append) read_manifest(output);
  return options;
}

}  // namespace

conversion::conversion(const std::filesystem::path& output, const conversion_options& options,
                       const summary& model)
    : output_{output},
      options_{checked(output, options)},
      stage_{output, !options.append},
      graph_{options.append ? read_manifest(output) : manifest{.schema = model}},
      rules_{.drops_repeats = options.undirected || graph_.schema.undirected},
      names_{graph_.schema},
      records_{stage_.scratch(), rules_.drops_repeats,
               options.append ? graph_.bucket_count() : spill::buckets_min} {}

origin conversion::add_source(input_source source) {
  if (rules_.sources.size() == origin::files_max)
    throw input_error{fmt::format("{}: there are more than {} files", source.name, origin::files_max)};
  rules_.sources.push_back(std::move(source));
  return {.file = (rules_.sources.size() - 1) % origin::files_max};
}

void conversion::require_shared_ids() const {
  if (!names_.described().has_ids_per_type) return;
  throw input_error{fmt::format(
      "{}: each of its node types has ids of its own, so `from_tables` must name them", output_.string())};
}

// Each layer is over twice the size of the next, so a record is written again only a few times.
std::size_t conversion::layers_to_keep() const {
  std::size_t kept = graph_.layers.size();
  for (std::uint64_t size = records_.record_count();
       kept > 0 && (kept >= layers_max || graph_.layers[kept - 1].records <= 2 * size);)
    size += graph_.layers[--kept].records;
  return kept;
}

void conversion::read_again(std::span<const layer_files> merged) {
  if (merged.empty()) return;
  in_parallel(graph_.bucket_count(), 1, [&](std::size_t number, std::size_t last) {
    spill::writer out{records_};
    const auto add = [&](const record& each) { out.add(each); };
    for (; number < last; ++number) {
      for (std::size_t age = merged.size(); const layer_files& each : merged) {
        --age;
        if (each.buckets[number].size == 0) continue;
        const bucket stored{{output_ / bucket_file_name(number, each.generation)}, each.buckets[number]};
        for_each_node(stored, age, add);
        for_each_edge(stored, add);
      }
    }
    out.flush();
  });
}

layer conversion::build_layer(std::span<const layer_files> below, std::uint32_t generation, bool in_tasks) {
  if (below.empty()) records_.divide(bucket_build_bytes);
  detail::progress_bar progress{options_.progress, "writing", records_.bucket_count(), "edges"};
  layer made{{generation}};
  const auto path_of = [&](std::size_t number) {
    return stage_.graph() / bucket_file_name(number, generation);
  };
  const auto add = [&](const built_bucket& built) {
    made.files.buckets.push_back(built.file);
    made.records += built.rows + built.edges;
    std::ranges::copy(built.node_strata, std::back_inserter(made.node_strata));
    std::ranges::copy(built.edge_strata, std::back_inserter(made.edge_strata));
    graph_.greatest_target = std::max(graph_.greatest_target, built.greatest_target);
    names_.add(built);
    progress.advance(1, static_cast<std::int64_t>(built.edges));
  };
  if (in_tasks && below.empty()) {
    build_in_tasks(records_, rules_, options_.memory_bytes, path_of, add);
    return made;
  }
  std::uint32_t next = 0;
  run_in_order(options_.memory_bytes / (records_.largest_build_bytes() + 1), [&]() -> parallel_job {
    if (next == records_.bucket_count()) return {};
    return [&, number = next++]() -> ordered_step {
      const auto older = open_bucket(below, number, [&](std::size_t at) {
        return file_place{output_ / bucket_file_name(number, below[at].generation)};
      });
      return [&, built = build_bucket(number, records_.take(number), rules_, older.get(), path_of(number))] {
        add(built);
      };
    };
  });
  return made;
}

time_scale conversion::scale_of_times() const {
  const time_scale stored = graph_.schema.times;
  if (graph_.schema.temporal && !options_.append) return stored;
  // A few added numbers say nothing of the numbers that are there.
  const bool has_numbers = graph_.schema.temporal && stored == time_scale::unknown;
  const bool has_dates = stored == time_scale::dates || records_.has_dates();
  const bool has_others =
      stored == time_scale::other || (!has_numbers && is_of_another_scale(records_.greatest_time()));
  if (has_dates && has_others) {
    throw input_error{fmt::format(
        "{}: some of its times would be dates, and others numbers that are not seconds since 1970, such as a "
        "spreadsheet's days or milliseconds. Give them all in one way",
        output_.string())};
  }
  return has_dates ? time_scale::dates : has_others ? time_scale::other : time_scale::unknown;
}

summary conversion::finish(bool in_tasks) {
  if (options_.append && records_.record_count() == 0) return summarize(graph_);
  const time_scale times = scale_of_times();
  names_.settle(rules_);
  const std::vector<layer_files> before = graph_.files();
  const std::size_t kept = layers_to_keep();
  read_again(std::span{before}.subspan(kept));
  layer added =
      build_layer(std::span{before}.first(kept), before.empty() ? 0 : before.back().generation + 1, in_tasks);
  graph_.layers.resize(kept);
  graph_.layers.push_back(std::move(added));
  if (options_.shards > 0) graph_.shards = options_.shards;
  graph_.schema = names_.described();
  graph_.schema.temporal = graph_.schema.temporal || records_.has_times();
  graph_.schema.times = times;
  if (!options_.append) graph_.schema.undirected = options_.undirected;
  write_manifest(stage_.graph(), graph_);

  std::set<std::string> files;
  for (const layer& each : graph_.layers) {
    for (std::size_t number = 0; number < each.files.buckets.size(); ++number)
      files.insert(bucket_file_name(number, each.files.generation));
  }
  options_.append ? stage_.commit_layer(files) : stage_.commit();
  return summarize(graph_);
}

summary reporting_file_errors(const std::filesystem::path& output,
                              detail::function_ref<summary()> convert) try {
  return convert();
} catch (const std::filesystem::filesystem_error& failure) {
  throw input_error{fmt::format("cannot convert to {}: {}: {}", output.string(), failure.path1().string(),
                                failure.code().message())};
}

}  // namespace troupe::graph::internal
