#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "binding/input_list.hpp"
#include "execution/work.hpp"
#include "troupe/detail/dag/bound.hpp"

namespace troupe::detail::dag {

class prepared_graph;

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

  bound(vertex_kind kind, std::string default_name);
  bound(const bound&) = delete;
  bound& operator=(const bound&) = delete;
  ~bound();

  naming name() const;
  void rename(std::string_view text);

  /// This node's graph, lowered at the first call in each session.
  std::shared_ptr<const prepared_graph> prepared() const;

  // These never change once `bind` has returned.
  const vertex_kind kind;
  const std::uint64_t order;  ///< Greater for a node bound later, so sorting by it is topological.
  std::vector<link> links;
  std::vector<std::string> labels;  ///< Of each argument.
  std::source_location where;
  std::shared_ptr<const work> payload;       ///< Of all but inputs.
  std::shared_ptr<const input_list> inputs;  ///< Null if it depends on none.

private:
  mutable std::mutex name_mutex_;
  naming name_;
  mutable std::mutex prepared_mutex_;
  mutable std::shared_ptr<const prepared_graph> prepared_;
};

}  // namespace troupe::detail::dag
