#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "binding/input_list.hpp"
#include "execution/work.hpp"
#include "troupe/detail/dag/bound.hpp"

namespace troupe::detail::dag {

class program;

class bound {
public:
  struct link {
    bound_ptr source{};
    edge as{};  ///< All but `from`, which depends on the root.
  };

  struct naming {
    std::string text{};
    bool chosen = false;  ///< By the program, and so not to be numbered in favour of a default name.
  };

  /// A vertex of the graph that a pass is writing.
  struct stand_in {
    std::uint64_t visit = 0;
    vertex_index index = 0;
  };

  bound(vertex_kind kind, std::string default_name);
  bound(const bound&) = delete;
  bound& operator=(const bound&) = delete;
  ~bound();

  naming name() const;
  void rename(std::string_view text);

  /// This node's graph under the options in force, optimised when they were first met.
  std::shared_ptr<const program> current_program() const;

  // These never change once `bind` has returned.
  const vertex_kind kind;
  const std::uint64_t order;  ///< Greater for a node bound later, so sorting by it is topological.
  std::vector<link> links;
  std::string source;
  std::shared_ptr<const work> payload;       ///< Of all but inputs.
  std::shared_ptr<const input_list> inputs;  ///< Null if it depends on none.
  std::optional<stand_in> stands_for;

private:
  mutable std::mutex name_mutex_;
  naming name_;
  mutable std::mutex programs_mutex_;
  mutable std::map<std::string, std::shared_ptr<const program>> programs_;  ///< By `ambient_settings_key`.
};

/// `root` and all that it depends on, in the order bound.
std::vector<const bound*> reached_from(const bound& root);

/// Lacks its edges and its detail, which depend on the graph.
vertex vertex_for(const bound& node);

}  // namespace troupe::detail::dag
