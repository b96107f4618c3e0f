#pragma once

// What loading a graph and serving one share.

#include "client/router.hpp"
#include "troupe/graph/loading.hpp"

namespace troupe::graph::internal {

/// How many calls a server runs at once for each of its shards, up to a few.
inline constexpr int calls_per_shard = 8;

/// A catalog whose layout has no servers yet. Throws `input_error` for a bad option or folder.
catalog plan_loading(const std::filesystem::path& folder, const load_options& options);

/// The nodes for the shards. Replica `r` of shard `s` goes to number `s + r`, counted round.
std::vector<std::string> nodes_for(const load_options& options);

/// Checks the files on the first server, and waits until all have opened theirs.
std::vector<shard_site> await_opening(const catalog& graph, const std::vector<handle<shard_server>>& servers);

}  // namespace troupe::graph::internal
