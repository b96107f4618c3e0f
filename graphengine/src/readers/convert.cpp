#include "troupe/graph/convert.hpp"

#include <fmt/core.h>

#include "convert/staging.hpp"
#include "convert/writing.hpp"
#include "format/bucket.hpp"
#include "readers/formats.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph {

using namespace internal;
namespace fs = std::filesystem;

summary convert(const fs::path& input, const fs::path& output, const convert_options& options) try {
  if (options.shards < 0)
    throw input_error{fmt::format("shards must be 0 or more, not {}", options.shards.value())};
  if (options.memory_bytes <= 0)
    throw input_error{fmt::format("memory_bytes must be positive, not {}", options.memory_bytes.value())};
  if (is_graph_file(input / manifest_file_name))
    throw input_error{fmt::format("{}: this is a troupe graph already; load it as it is", input.string())};
  const input_files files = find_files(input, options);
  const input_format& format = format_of(files, options);
  const staging stage{output};

  spill records{stage.scratch(), options.undirected};
  const std::vector<std::string> sources = [&] {
    reading job{files, options, records};
    format.read(job);
    return job.sources();
  }();
  const manifest graph = write_buckets(records, sources, options, stage.graph());
  summary result = summarize(graph);
  if (result.nodes == 0 && result.edges == 0)
    throw input_error{fmt::format("{}: there are no nodes or edges in it", input.string())};
  write_manifest(stage.graph(), graph);
  stage.commit();
  return result;
} catch (const fs::filesystem_error& failure) {
  throw input_error{fmt::format("cannot convert {} to {}: {}: {}", input.string(), output.string(),
                                failure.path1().string(), failure.code().message())};
}

summary info(const fs::path& folder, const info_options& options) {
  const manifest stored = read_manifest(folder);
  open_buckets(folder, stored.buckets, options.check ? UINT64_MAX : 0);
  return summarize(stored);
}

}  // namespace troupe::graph
