#include "client/link.hpp"
#include "convert/conversion.hpp"
#include "parallel.hpp"
#include "readers/cached_conversion.hpp"
#include "troupe/graph/loading.hpp"

namespace troupe::graph {
namespace {

using namespace internal;

summary reversed_schema(const manifest& stored) {
  summary schema = stored.schema;
  schema.node_features.clear();
  for (type_info& each : schema.node_types) each.features.clear();
  for (type_info& each : schema.edge_types) std::swap(each.source_type, each.target_type);
  // Both directions are among the edges already.
  schema.undirected = false;
  return schema;
}

summary write_reversed(const router& routes, const std::filesystem::path& output) {
  constexpr std::size_t buckets_at_once = 4;
  const manifest& stored = routes.view().known.stored;
  conversion made{output, {}, reversed_schema(stored)};
  for (std::size_t first = 0; first < stored.bucket_count(); first += buckets_at_once) {
    items asked{.draws = integers::zeros({buckets_at_once, sizeof(draw) / sizeof(std::int64_t)})};
    auto* const draws = reinterpret_cast<draw*>(asked.draws.mutable_bytes().data());
    for (std::size_t i = 0; i < buckets_at_once; ++i) draws[i].bucket = static_cast<std::int64_t>(first + i);
    const answer found = routes.ask(asked, bucket_query{});
    const std::vector<std::uint64_t> starts = starts_of(*found.counts);
    in_parallel(buckets_at_once, 1, [&](std::size_t from, std::size_t to) {
      spill::writer out{made.records()};
      for (std::string_view rest =
               detail::inside_of(found.columns[0]).text().substr(starts[from], starts[to] - starts[from]);
           !rest.empty();) {
        record edge = take_record(rest);
        std::swap(edge.source, edge.target);
        out.add(edge);
      }
      out.flush();
    });
  }
  return made.finish();
}

}  // namespace

client client::reversed() const {
  return with_router([&](const router& routes) {
    const local_view& view = routes.view();
    const std::filesystem::path folder =
        cached_graph(view.known.layout.folder, "reversed", view.version, [&](const auto& output) {
          reporting_file_errors(output, [&] { return write_reversed(routes, output); });
        });
    return load(folder, {.shards = view.known.layout.shard_count,
                         .timeout = std::chrono::milliseconds{view.known.timeout_ms},
                         .replicas = view.replicas.front().servers.size(),
                         .direct = view.known.is_direct});
  });
}

}  // namespace troupe::graph
