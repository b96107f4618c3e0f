#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "troupe/graph.hpp"

namespace troupe::cli {

struct graph_target {
  std::string name;  ///< A served graph's name, or a folder.
  std::string address;
  /// This process's arguments. It joins a cluster as a program, and its copies there host the shards.
  std::vector<const char*> command;
};

/// In the order of `graph::sampling`.
inline const std::vector<std::string> strategy_names{
    "weighted", "uniform", "without_replacement", "weighted_without_replacement", "top_k", "last_n", "ppr"};

struct graph_query {
  std::string what;
  std::vector<std::string> ids;
  std::vector<std::string> edge_types;  ///< Numbers or names.
  std::optional<std::string> timestamp;
  int count = 10;
  std::string strategy = "weighted";
  std::optional<std::uint64_t> seed;
};

int convert_graph(const std::string& input, const std::string& output, const graph::convert_options& options);
int describe_graph(const graph_target& target, bool check, bool json);
int serve_graph(const graph_target& target, const std::string& folder, const graph::load_options& options);
int stop_graph(const graph_target& target);
int query_graph(const graph_target& target, const graph_query& query);

void with_graph(const graph_target& target, const std::function<void(const graph::client&)>& use);

}  // namespace troupe::cli
