#pragma once

#include <filesystem>

#include "convert/schema.hpp"
#include "convert/spill.hpp"
#include "convert/staging.hpp"
#include "format/manifest.hpp"
#include "troupe/graph/convert.hpp"

namespace troupe::graph::internal {

/// Takes records from readers, and then writes them as a new graph or as a new layer of one. Everything
/// throws `input_error`, or `filesystem_error`. The output changes only if `finish` succeeds.
class conversion {
public:
  /// A new graph starts with the types and features of `model`.
  conversion(const std::filesystem::path& output, const conversion_options& options,
             const summary& model = {});

  const conversion_options& options() const { return options_; }
  bool is_undirected() const { return rules_.drops_repeats; }
  spill& records() { return records_; }
  schema& names() { return names_; }
  origin add_source(input_source source);
  /// For an input that cannot say of which type an id is.
  void require_shared_ids() const;

  /// `in_tasks` has the cluster build the buckets of a new graph.
  summary finish(bool in_tasks = false);

private:
  /// Throws `input_error` if dates meet numbers that cannot be compared with them.
  time_scale scale_of_times() const;
  std::size_t layers_to_keep() const;
  void read_again(std::span<const layer_files> merged);
  layer build_layer(std::span<const layer_files> below, std::uint32_t generation, bool in_tasks);

  std::filesystem::path output_;
  conversion_options options_;
  staging stage_;
  manifest graph_;
  build_rules rules_;
  schema names_;
  spill records_;
};

/// Runs `convert`, and gives an error of the file system as an `input_error`.
summary reporting_file_errors(const std::filesystem::path& output, detail::function_ref<summary()> convert);

}  // namespace troupe::graph::internal
