#include "troupe/detail/dag/recorder.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <cstdlib>
#include <utility>

#include "records/dump_files.hpp"
#include "records/stored_graph.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::detail::dag {

recorder::recorder(const graph& built) {
  const value description = encode_graph(built);
  const std::string hash =
      fmt::format("{:016x}", XXH3_64bits(description.bytes.data(), description.bytes.size()));
  run_key_ = fmt::format("{}{}", run_key_prefix, hash);
  record_in_job(fmt::format("{}{}", graph_key_prefix, hash), put_value(description));
  if (const char* const folder = std::getenv("TROUPE_DUMP"); folder && *folder) {
    // Decoding gives a copy without payloads, which would keep actors alive.
    files_ = std::make_shared<dump_files>(folder, decode_graph(description), hash);
  }
}

void recorder::record_figures(const std::vector<run_figures>& figures) const {
  record_run(put_value(encode_figures(figures)));
}

void recorder::record_timings(object timings) const {
  record_run(std::move(timings));
}

void recorder::record_run(object run) const {
  if (files_) files_->replace_run(run);
  record_in_job(run_key_, std::move(run));
}

}  // namespace troupe::detail::dag
