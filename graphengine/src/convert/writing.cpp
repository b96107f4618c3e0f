#include "convert/writing.hpp"

#include <algorithm>
#include <map>

#include "base/text/progress_bar.hpp"
#include "convert/bucket_builder.hpp"
#include "parallel.hpp"

namespace troupe::graph::internal {
namespace {

/// This size fixes the bucket count, and so seeded draws. It must not depend on the machine or the options.
constexpr std::uint64_t bucket_build_bytes = std::uint64_t{256} << 20;

/// The widest value of each form of feature, over all buckets.
class feature_counts {
public:
  void add(const std::vector<column<owned>>& columns) {
    for (const column<owned>& each : columns) {
      const auto& [id, kind, type, dimensions, width, versioned] = each.feature;
      const feature_form form{id, kind, type, static_cast<std::uint8_t>(dimensions), versioned};
      feature_info& widest = forms_.try_emplace(form, each.feature).first->second;
      widest.width = std::max(widest.width, width);
    }
  }

  std::vector<feature_info> list() const {
    std::vector<feature_info> features;
    features.reserve(forms_.size());
    for (const auto& [form, feature] : forms_) features.push_back(feature);
    return features;
  }

private:
  std::map<feature_form, feature_info> forms_;
};

}  // namespace

manifest write_buckets(spill& records, const std::vector<std::string>& files, const convert_options& options,
                       const std::filesystem::path& folder) {
  records.divide(bucket_build_bytes);
  detail::progress_bar progress{options.progress, "writing", records.bucket_count(), "edges"};
  manifest graph{.shards = options.shards, .temporal = records.has_times()};
  feature_counts node_features;
  feature_counts edge_features;

  std::uint32_t next = 0;
  const auto next_job = [&]() -> parallel_job {
    if (next == records.bucket_count()) return {};
    return [&, number = next++]() -> ordered_step {
      const std::string buffer = records.take(number);
      built_bucket built = build_bucket(number, sorted_rows{buffer, options.undirected}, files);
      const fingerprint file = write_bucket(folder / bucket_file_name(number), built.content);
      return [&, file, built = std::move(built)] {
        graph.buckets.push_back(file);
        graph.greatest_target = std::max(graph.greatest_target, built.greatest_target);
        std::ranges::copy(built.node_strata, std::back_inserter(graph.node_strata));
        std::ranges::copy(built.edge_strata, std::back_inserter(graph.edge_strata));
        node_features.add(built.content.node_columns);
        edge_features.add(built.content.edge_columns);
        progress.advance(1, std::ssize(built.content.edge_weights));
      };
    };
  };
  run_in_order(options.memory_bytes / (records.largest_build_bytes() + 1), next_job);
  graph.node_features = node_features.list();
  graph.edge_features = edge_features.list();
  return graph;
}

}  // namespace troupe::graph::internal
