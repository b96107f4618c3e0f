#pragma once

#include <deque>

#include "client/replicated_call.hpp"

namespace troupe::graph::internal {

/// The answers to one part of a query, from each place that has some of its items.
struct routed_answers {
  std::vector<answer> answers;
  std::vector<std::vector<std::size_t>> positions;  ///< Of each answer's items, within the part.
};

/// Sends each item to the place that has its bucket. Several parts of one query may be under way.
class query_stream {
public:
  query_stream(local_view& view, server_table& servers, const query& what, bool has_many_parts)
      : view_{view}, servers_{servers}, what_{what}, has_many_parts_{has_many_parts} {}

  void send(const items& asked);
  /// For the oldest part.
  routed_answers receive();

private:
  struct part {
    std::vector<std::vector<std::size_t>> positions;  ///< For each call, and then for the local items.
    items local;
  };

  local_view& view_;
  server_table& servers_;
  const query& what_;
  bool has_many_parts_;
  std::deque<part> parts_;
  std::list<replicated_call> calls_;
};

}  // namespace troupe::graph::internal
