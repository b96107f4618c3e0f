#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "troupe/graph/summary.hpp"
#include "troupe/number.hpp"

namespace troupe::graph {

/// By feature id: a dtype such as `float32`, `sparse_float32`, or `string`.
using feature_types = std::map<int, std::string>;

/// What `convert` and `from_tables` share.
struct conversion_options {
  /// How many shards `load` starts unless told otherwise. 0 means one for each node of the cluster.
  number<int> shards = 0;
  /// Adds the reverse of each edge, and then keeps one of any edges that are the same in every way.
  bool undirected = false;
  /// Limits how many buckets are built at once.
  number<std::int64_t> memory_bytes = std::int64_t{1} << 30;
  /// Shows a progress bar on a terminal, for a step that takes over two seconds.
  bool progress = true;
  /// Adds to the graph in the output. A node that it has already takes the features that are given.
  bool append = false;
};

struct convert_options {
  /// `plain`, `parquet`, `npy`, or DeepGNN's `edgelist`, `json`, `tsv` or `binary`. If empty, the format is
  /// detected.
  std::string format{};
  // These and `append` are as in `conversion_options`.
  number<int> shards = 0;
  bool undirected = false;
  number<std::int64_t> memory_bytes = std::int64_t{1} << 30;
  bool progress = true;

  /// For `plain` and `parquet`, the table of nodes. For `npy`, the array of their features.
  std::filesystem::path nodes{};
  /// For `plain` and `binary`, which have no dtypes of their own.
  feature_types node_features{};
  feature_types edge_features{};

  /// For `plain`: whether the files' first rows name the columns.
  std::optional<bool> header{};
  /// For `plain`: names for the columns, in place of any in the files. `-` leaves one out.
  std::vector<std::string> edge_columns{};
  std::vector<std::string> node_columns{};
  /// For `plain`: takes ids such as `-1`, `2.0` and `1.5` as text, just as they are written.
  bool text_ids = false;

  /// For `edgelist`: the keywords of DeepGNN's `EdgeListDecoder`, as a JSON object.
  std::string edgelist_options{};

  // For `plain`, when detection is ambiguous. A space as the separator matches any run of spaces.
  std::optional<char> separator{};
  std::optional<number<std::int64_t>> skip_lines{};
  /// As for `strptime`. A date as a time counts seconds since 1970.
  std::optional<std::string> date_format{};

  bool append = false;
  /// For `plain` and `parquet`: whether an id in the source's column is the same node as in the target's. If
  /// not, each column is a node type.
  std::optional<bool> shared_ids{};
};

/// Turns a file, a folder or a pattern into a folder that `load` takes. Needs no cluster. `output` must be
/// new, empty or an earlier result, and changes only if everything succeeds. Throws `input_error`, which
/// names the file and line.
summary convert(const std::filesystem::path& input, const std::filesystem::path& output,
                const convert_options& options = {});

struct info_options {
  /// Reads every byte of the files, not only the manifest.
  bool check = false;
};

/// What a converted folder holds. Needs no cluster. Throws `input_error` naming a missing or damaged file.
summary info(const std::filesystem::path& folder, const info_options& options = {});

}  // namespace troupe::graph
