#include "troupe/graph/convert.hpp"

#include <fmt/core.h>

#include "convert/conversion.hpp"
#include "format/bucket.hpp"
#include "readers/formats.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph {

using namespace internal;
namespace fs = std::filesystem;

summary convert(const fs::path& input, const fs::path& output, const convert_options& options) {
  return reporting_file_errors(output, [&] {
    if (is_graph_file(input / manifest_file_name))
      throw input_error{fmt::format("{}: this is a troupe graph already; load it as it is", input.string())};
    const input_files files = find_files(input, options);
    const input_format& format = format_of(files, options);
    if (options.shared_ids == false && !files.node_tables.empty())
      throw input_error{
          "one table of nodes cannot have two sets of ids; `from_tables` takes a table for each type"};
    conversion made{
        output, {options.shards, options.undirected, options.memory_bytes, options.progress, options.append}};
    if ((format.name != "plain" && format.name != "parquet") || !files.node_tables.empty())
      made.require_shared_ids();
    {
      reading job{files, options, made};
      format.read(job);
    }
    if (!options.append && made.records().record_count() == 0)
      throw input_error{fmt::format("{}: there are no nodes or edges in it", input.string())};
    return made.finish();
  });
}

summary info(const fs::path& folder, const info_options& options) {
  const manifest stored = read_manifest(folder);
  for (const std::unique_ptr<const bucket>& newest : open_buckets(folder, stored.files())) {
    for (const bucket* layer = newest.get(); layer && options.check; layer = layer->below())
      layer->file().check_first(UINT64_MAX);
  }
  return summarize(stored);
}

}  // namespace troupe::graph
