#pragma once

#include <filesystem>
#include <set>

#include "format/file.hpp"

namespace troupe::graph::internal {

/// A hidden folder beside a conversion's output, in which the graph is built and then moved into place. The
/// next conversion clears a folder that a killed conversion left behind.
class staging {
public:
  /// Throws `input_error` if `output` holds anything but a graph, or another conversion is writing it.
  explicit staging(const std::filesystem::path& output, bool replaces = true);
  staging(staging&&) = delete;
  ~staging();

  std::filesystem::path graph() const { return root_ / "graph"; }
  std::filesystem::path scratch() const { return root_ / "scratch"; }

  /// Moves `graph()` to the output. Shards that have the old files open go on reading them.
  void commit() const;
  /// Moves the files of `graph()` into the output, whose manifest changes last, and removes all but the
  /// `kept`.
  void commit_layer(const std::set<std::string>& kept) const;

private:
  std::filesystem::path output_;
  std::filesystem::path root_;
  detail::descriptor lock_;
};

}  // namespace troupe::graph::internal
