#include "records/dump_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <set>
#include <sstream>
#include <utility>

#include "drawing/picture.hpp"
#include "graph/stored_graph.hpp"
#include "scenes/stages.hpp"
#include "troupe/detail/job.hpp"
#include "troupe/detail/reflect.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::dag {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

constexpr auto redraw_interval = 1s;
/// A run's timings may arrive just after its result, so a program that has the result waits a little.
constexpr auto grace_when_dropped = 100ms;
constexpr auto grace_at_job_end = 1s;

/// The title is a user's text, so only its plain characters go into a file name.
std::string file_stem(const graph& built, std::string_view hash) {
  std::string title = built.title.substr(0, 60);
  std::ranges::replace_if(
      title, [](char c) { return !is_identifier_character(c) || static_cast<unsigned char>(c) > 127; }, '_');
  return fmt::format("{}-{}", title, hash.substr(0, 8));
}

}  // namespace

void write_stage(const std::filesystem::path& stem, const graph_record& record, const std::string& stage) {
  const scene shown = collapsed(compose(record, {.stage = stage}));
  write_drawing(stem.string() + ".dot", write_dot(styled(shown)));
  if (layout_size(shown) <= layout_size_max) write_drawing(stem.string() + ".svg", picture(shown, "svg"));
}

class dump_files::writer {
public:
  writer(std::filesystem::path stem, history stages) : stem_{std::move(stem)}, stages_{std::move(stages)} {
    write_file("report.txt", (std::ostringstream{} << stages_.report()).str());
    for (const std::string& stage : stage_names({stages_})) {
      if (stage != "executed") write_stage({stages_}, stage);
    }
  }

  void replace_run(object run) {
    const std::scoped_lock lock{mutex_};
    if (clock::now() >= next_redraw_) write_run(clock::now());
    run_ = std::move(run);
  }

  /// Returns false if the latest run is still going at `deadline`.
  bool flush(clock::time_point deadline) {
    const std::scoped_lock lock{mutex_};
    write_run(deadline);
    return !run_;
  }

  /// Also drops an unfinished run, whose ref would mean nothing to a later cluster.
  void close(clock::time_point deadline) {
    const std::scoped_lock lock{mutex_};
    write_run(deadline);
    run_ = nullptr;
  }

private:
  void write_file(std::string_view ending, std::string_view bytes) const {
    write_drawing(fmt::format("{}.{}", stem_.string(), ending), bytes);
  }

  void write_stage(const graph_record& record, const std::string& stage) const {
    dag::write_stage(fmt::format("{}.{}", stem_.string(), stage), record, stage);
  }

  /// Only warns of a failure, since it runs in destructors and on behalf of later executions.
  void write_run(clock::time_point deadline) {
    if (!run_) return;
    auto started = clock::now();
    try {
      if (wait_for({&run_, 1}, 1, std::max(deadline - clock::now(), clock::duration::zero())).empty()) return;
      started = clock::now();
      const graph_record record = with_run(stages_, get_value(run_));
      write_file("html", render(record, format::html, {.stage = "executed"}));
      write_stage(record, "executed");
    } catch (const error& failure) {
      fmt::print(stderr, "troupe: TROUPE_DUMP lacks a run of {}: {}\n", stages_.built->title, failure.what());
    }
    run_ = nullptr;
    // A large graph must not spend most of its time being drawn.
    next_redraw_ = clock::now() + std::max<clock::duration>(redraw_interval, 10 * (clock::now() - started));
  }

  const std::filesystem::path stem_;
  const history stages_;
  std::mutex mutex_;
  object run_;  ///< Null once written.
  clock::time_point next_redraw_;
};

namespace {

/// The writers that may have a run left to write when the job ends.
class open_writers {
public:
  /// Never destroyed, since a graph may be a global.
  static open_writers& instance() {
    static auto* const writers = new open_writers;
    return *writers;
  }

  void add(const std::shared_ptr<dump_files::writer>& writer) {
    const std::scoped_lock lock{mutex_};
    if (std::exchange(session_, session_id()) != session_id()) at_job_end([this] { close_all(); });
    writers_.insert(writer);
  }

  void remove(const std::shared_ptr<dump_files::writer>& writer) {
    const std::scoped_lock lock{mutex_};
    writers_.erase(writer);
  }

private:
  void close_all() {
    const std::scoped_lock lock{mutex_};
    const auto deadline = clock::now() + grace_at_job_end;
    for (const auto& writer : std::exchange(writers_, {})) writer->close(deadline);
  }

  std::mutex mutex_;
  std::uint64_t session_ = 0;
  std::set<std::shared_ptr<dump_files::writer>> writers_;
};

}  // namespace

std::filesystem::path make_dump_folder(const std::filesystem::path& folder) {
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure) {
    throw input_error{fmt::format("TROUPE_DUMP: cannot create {}: {}", folder.string(), failure.message())};
  }
  return std::filesystem::absolute(folder);
}

dump_files::dump_files(const std::filesystem::path& folder, history stages, std::string_view hash) {
  std::filesystem::path stem = make_dump_folder(folder) / file_stem(*stages.built, hash);
  writer_ = std::make_shared<writer>(std::move(stem), std::move(stages));
  open_writers::instance().add(writer_);
}

dump_files::~dump_files() {
  if (writer_->flush(clock::now() + grace_when_dropped)) open_writers::instance().remove(writer_);
}

void dump_files::replace_run(object run) {
  writer_->replace_run(std::move(run));
}

}  // namespace troupe::detail::dag
