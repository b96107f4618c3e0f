#include "execution/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "base/values/blobs.hpp"
#include "execution/look_ahead.hpp"
#include "execution/lowering.hpp"
#include "files/file_writer.hpp"
#include "troupe/detail/formats/locations.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::detail::datasets {
namespace {

using clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds record_period{500};

std::optional<std::int64_t> over_all_epochs(std::optional<std::int64_t> in_each, const outline& known) {
  std::int64_t total = 0;
  return in_each && known.epochs && !__builtin_mul_overflow(*in_each, *known.epochs, &total)
             ? std::optional{total}
             : std::nullopt;
}

double cluster_cpus() {
  double cpus = 0;
  for (const node_info& each : nodes()) cpus += each.cpus;
  return std::max(cpus, 1.0);
}

std::size_t blocks_ahead_for(const dag::graph& plan, double cpus) {
  auto workers = static_cast<int>(cpus);
  for (const dag::vertex& step : plan.vertices) {
    if (const auto* map = operation_in<mapping>(step)) workers = std::max(workers, map->max_actors);
  }
  return std::max(4, 2 * workers);
}

block_stream all_epochs(run& running, std::shared_ptr<running_plan> whole, interval epochs,
                        std::int64_t skipped) {
  for (std::int64_t epoch = epochs.first; epoch < epochs.last; ++epoch, skipped = 0) {
    for (item& each : lower(running, whole, epoch)) {
      const bool is_skipped = skipped > 0 && each != mark::stall;
      if (is_skipped && each.next) --skipped;
      if (!is_skipped) co_yield std::move(each);
    }
    co_yield mark::epoch_end;
  }
}

}  // namespace

run::run(const plan& built, std::optional<std::uint64_t> seed)
    : built_{built},
      known_{outline_of(built_)},
      stages_{optimized(built_)},
      seed_{seed.value_or(seed_of(built_).value_or(fresh_seed()))},
      session_{session_id()},
      budget_bytes_{built_.options.budget_bytes > 0 ? built_.options.budget_bytes.value()
                                                    : local_store_usage().capacity_bytes / 4},
      cpus_{cluster_cpus()},
      blocks_ahead_{blocks_ahead_for(built_.graph, cpus_)},
      figures_{std::make_shared<run_statistics>(stages_, budget_bytes_, cpus_)},
      progress_{built_.options.progress, built_.graph.title, over_all_epochs(known_.blocks, known_), "rows"},
      rows_read_{0, over_all_epochs(known_.rows, known_)},
      blocks_read_{0, over_all_epochs(known_.blocks, known_)},
      whole_{std::make_shared<running_plan>(running_plan{stages_.last()})},
      room_{std::make_shared<pool_room>(*whole_->graph)} {
  const std::scoped_lock lock{built_.latest->mutex};
  built_.latest->figures = figures_;
}

run::~run() {
  figures_->on_ended(call_state::cancelled);
  record();
  std::fputs(figures_->skipped_text().c_str(), stderr);
}

block_stream run::open(std::int64_t first, std::int64_t last, std::int64_t skipped) {
  epoch_ = first;
  return made_ahead(*this, all_epochs(*this, whole_, {first, last}, skipped), need::content);
}

std::optional<item> run::next(const block_stream& blocks, const object& interrupt) {
  if (session_id() != session_) throw cancelled_error{"the job that was reading this dataset has ended"};
  if (!recorder_) recorder_.emplace(stages_);
  const clock::time_point started = clock::now();

  std::optional<item> found;
  try {
    while ((found = pull(blocks)) == mark::stall) wait(interrupt);
  } catch (const cancelled_error&) {
    awaited_.clear();
    throw;
  } catch (const error& cause) {
    awaited_.clear();
    figures_->on_ended(call_state::failed, cause.what());
    record();
    throw;
  }
  awaited_.clear();
  figures_->add_waiting(clock::now() - started);
  note_done_vertices();
  count(found);
  if (clock::now() - recorded_ > record_period) record();
  return found;
}

void run::wait(const object& interrupt) {
  figures_->on_reader_waiting();
  const auto blocks = std::exchange(awaited_, {});
  std::vector<object> reports;
  reports.reserve(blocks.size() + 1);
  for (const awaited_block& each : blocks) reports.push_back(each.report);
  if (interrupt) reports.push_back(interrupt);
  do {
    progress_.refresh();
    if (clock::now() - recorded_ <= record_period) continue;
    std::unordered_set<const block*> seen;
    for (const awaited_block& each : blocks) settle_inputs(*each.unfinished, each.window, seen);
    note_done_vertices();
    record();
  } while (wait_for(reports, 1,
                    std::min<std::chrono::nanoseconds>(progress_.wait_limit().value_or(record_period),
                                                       record_period))
               .empty());
  if (interrupt && has_failed(interrupt)) throw cancelled_error{"the reader has stopped"};
}

void run::settle_inputs(const block& unfinished, std::int64_t window,
                        std::unordered_set<const block*>& seen) {
  for (const piece& each : unfinished.pieces) {
    if (!each.input || !seen.insert(each.input.get()).second) continue;
    if (each.input->is_finished()) {
      settle(*each.input, window);
    } else {
      settle_inputs(*each.input, window, seen);
    }
  }
}

std::shared_ptr<void> run::claim(dag::vertex_index vertex) {
  std::shared_ptr<void> held = claims_[vertex].lock();
  if (!held) claims_[vertex] = held = std::make_shared<char>();
  figures_->set_done(vertex, false);
  return held;
}

void run::note_done_vertices() {
  std::erase_if(claims_, [&](const auto& each) {
    const bool is_done = each.second.expired();
    if (is_done) figures_->set_done(each.first, true);
    return is_done;
  });
}

void run::count(const std::optional<item>& found) {
  if (found && found->next) {
    progress_.advance(1, *found->next->rows);
    rows_read_.done += *found->next->rows;
    ++blocks_read_.done;
  }
  // A reader may stop at the last window's end, without asking for the epoch's.
  const bool ends_epoch = found == mark::epoch_end || (found == mark::window_end && known_.windows == 1);
  if (ends_epoch && epoch_ + 1 == known_.epochs) {
    figures_->on_ended(call_state::succeeded);
    record();
  }
  if (found == mark::epoch_end) ++epoch_;
}

data::batch run::fetch(const block& finished) {
  const clock::time_point started = clock::now();
  data::batch rows = finished.fetch();
  figures_->add_waiting(clock::now() - started);
  return rows;
}

void run::record() noexcept {
  try {
    recorded_ = clock::now();
    if (!recorder_ || session_id() != session_) return;
    recorder_->record_figures(figures_->figures());
    if (!keeps_records()) return;
    pipeline_record latest = figures_->by_window();
    std::tie(latest.rows, latest.blocks) = std::tie(rows_read_, blocks_read_);
    record_in_job(pipeline_key_prefix + recorder_->run_key(),
                  put_value(encode(latest, large_values::on_heap)));
  } catch (const std::exception&) {
    // Missing statistics are no reason to fail the run, and destructors call this.
  }
}

stage_id run::stage_of(const running_plan& part, dag::vertex_index vertex, std::size_t step) const {
  return part.counts_as != no_stage ? part.counts_as
                                    : figures_->first_stage(vertex) + static_cast<stage_id>(step);
}

void run::settle(block& finished, std::int64_t window) {
  if (!finished.report || !finished.is_finished()) return;
  const block_kind kind = kind_of(finished);
  bool has_failed_input = false;
  // If the block has failed, these must keep their claims until `on_failure`.
  const std::vector<piece> pieces = std::exchange(finished.pieces, {});
  for (const piece& each : pieces) {
    if (!each.input) continue;
    settle(*each.input, window);
    has_failed_input = has_failed_input || (each.input->report && has_failed(each.input->report));
  }
  const call_timing timing = timing_of(finished.report);
  if (has_failed(finished.report)) {
    if (!has_failed_input && !finished.is_blamed)
      figures_->add_failure(kind.first, timing.failure.value_or(""));
    finished.is_blamed = true;
    note_done_vertices();
    return on_failure();
  }
  auto report = decode<block_report>(get_value(std::exchange(finished.report, {})));
  figures_->add(report, window, std::max(timing.attempts - 1, 0));
  finished.claims.clear();
  for (const skipped_rows& bad : report.skipped) set_aside(bad);
  finished.rows = report.rows;
  finished.bytes = report.bytes;
  finished.no_rows = std::move(report.no_rows);
  if (report.rows > 0) latest_bytes_[kind] = report.bytes;
}

void run::set_aside(const skipped_rows& bad) const {
  if (bad.file.empty()) return;
  // Two runs with one seed may share the folder.
  const std::size_t name = formats::without_query(bad.file).rfind('/') + 1;
  file_writer out{std::string{bad.file}.insert(name, fmt::format("{:016x}_", id_)), {output_kind::parquet}};
  out.add({.no_rows = bad.rows.slice(0, 0), .rows = bad.count, .content = bad.rows});
  out.commit();
}

run::block_kind run::kind_of(const block& any) {
  return {any.stage(), any.routes ? 0 : any.steps.empty() ? 1 : 2 + any.steps.back().action.index()};
}

std::int64_t run::expected_bytes(const block& unstarted) const {
  if (unstarted.bytes) return *unstarted.bytes;
  const auto latest = latest_bytes_.find(kind_of(unstarted));
  // Until a block's size is known, the estimate allows one block for each CPU.
  return latest != latest_bytes_.end() ? latest->second : budget_share() / static_cast<std::int64_t>(cpus_);
}

}  // namespace troupe::detail::datasets
