#include "troupe/detail/dag/recorder.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <utility>

#include "graph/stored_graph.hpp"
#include "records/dump_files.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::detail::dag {

recorder::recorder(const history& stages) {
  const char* const folder = std::getenv("TROUPE_DUMP");
  const bool is_dumping = folder && *folder;
  if (!is_dumping && !keeps_records()) return;
  const auto [record, hash] = encode_stages(stages);
  run_key_ = fmt::format("{}{}", run_key_prefix, hash);
  record_once(fmt::format("{}{}", graph_key_prefix, hash), record);
  // Decoding gives a copy without payloads, so the files keep no actors alive.
  if (is_dumping) files_ = std::make_shared<dump_files>(folder, decode_stages(record), hash);
}

void recorder::record_figures(const std::vector<run_figures>& figures) const {
  record_run(put_value(encode_figures(figures)));
}

void recorder::record_timings(object timings) const {
  record_run(std::move(timings));
}

void recorder::record_run(object run) const {
  if (files_) files_->replace_run(run);
  if (!run_key_.empty()) record_in_job(run_key_, std::move(run));
}

}  // namespace troupe::detail::dag
