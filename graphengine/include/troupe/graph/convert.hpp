#pragma once

#include <filesystem>
#include <string>

#include "troupe/graph/summary.hpp"
#include "troupe/number.hpp"

namespace troupe::graph {

struct convert_options {
  /// `edgelist` for DeepGNN's EdgeList text. Empty means to tell it from the input.
  std::string format{};
  /// How many shards `load` starts unless told otherwise. 0 means one for each node of the cluster.
  number<int> shards = 0;
};

/// Turns a text file (plain, gzip or xz), or a folder of them, into a folder that `load` takes. Needs no
/// cluster. `output` must be new, empty or an earlier result, and changes only if everything succeeds.
/// Throws `input_error`, which names the file and line.
summary convert(const std::filesystem::path& input, const std::filesystem::path& output,
                const convert_options& options = {});

}  // namespace troupe::graph
