#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "binding/input_list.hpp"
#include "binding/work.hpp"
#include "troupe/detail/dag/bound.hpp"

namespace troupe::detail::dag {

class program;

class bound {
public:
  struct link {
    bound_ptr source{};
    edge as{};  ///< `from` is unset, since it depends on the root.
  };

  struct naming {
    std::string text{};
    bool chosen = false;  ///< The user chose the name, so a clashing default name gets the number instead.
  };

  /// A vertex of the graph that a pass is writing.
  struct placeholder {
    std::uint64_t visit = 0;
    vertex_index index = 0;
  };

  bound(vertex_kind kind, std::string default_name);
  bound(bound&&) = delete;
  ~bound();

  naming name() const;
  void rename(std::string_view text);

  /// This node's graph, optimised under the options in force. Cached for each set of options.
  std::shared_ptr<const program> current_program() const;

  /// Makes the next execution optimise the graph again.
  void forget_programs() const;

  // These never change once `bind` has returned.
  const vertex_kind kind;
  const std::uint64_t order;  ///< Greater for a node bound later.
  std::vector<link> links;
  std::string source;
  std::shared_ptr<const work> payload;       ///< Null for inputs.
  std::shared_ptr<const input_list> inputs;  ///< Null if no argument depends on an input.
  std::optional<placeholder> stands_for;

  // Only `ordering.cpp` uses these, under its mutex.
  std::vector<bound_ptr> waits_for;
  std::multimap<const bound*, bound_ptr> previous_calls;  ///< For a root: see `set_previous_calls`.
  mutable bool is_in_a_graph = false;

private:
  mutable std::mutex name_mutex_;
  naming name_;
  mutable std::mutex programs_mutex_;
  mutable std::map<std::string, std::shared_ptr<const program>> programs_;  ///< By `ambient_settings_key`.
  mutable std::uint64_t generation_ = 0;  ///< The `graphs_generation` of `programs_`.
};

struct reached_node {
  const bound* node = nullptr;
  std::vector<bound::link> links{};  ///< The node's own links, then its ordering edges.
};

/// `root` and all that it depends on, each after what it depends on and otherwise in the order bound. Throws
/// `input_error` if `after` contradicts the order of the calls on an actor.
std::vector<reached_node> reached_from(const bound& root);

/// Whether `after` has given the node a call to wait for.
bool is_ordered(const bound& node);

/// Grows whenever `after` changes a node that is part of a graph already.
std::uint64_t graphs_generation();

/// The inputs of the whole graph, or null. Throws `input_error` if the graph has two sets of inputs.
std::shared_ptr<const input_list> inputs_of(const bound& root);

/// The vertex has no edges or detail yet, since both depend on the graph.
vertex vertex_for(const bound& node);

}  // namespace troupe::detail::dag
