#pragma once

#include <utility>
#include <vector>

#include "admin/head_client.hpp"
#include "protocol/messages/head.hpp"

namespace troupe::detail::observing {

/// Asks every living node, the head first. A node that dies meanwhile is left out, and so may a silent one
/// be.
template <class Answer, class Request>
std::vector<std::pair<node_id, Answer>> survey(head_client& head, port service, const Request& question) {
  std::vector<std::pair<node_id, Answer>> answers;
  for (const member_status& each : head.ask<std::vector<member_status>>(port::membership, status_wanted{})) {
    if (auto answer = each.is_alive() ? head.poll<Answer>(each.node.id, service, question) : std::nullopt)
      answers.emplace_back(each.node.id, std::move(*answer));
  }
  return answers;
}

inline std::map<endpoint, std::string> job_names(head_client& head) {
  std::map<endpoint, std::string> names;
  for (auto& [node, some] : survey<decltype(names)>(head, port::launcher, job_names_wanted{}))
    names.merge(some);
  return names;
}

}  // namespace troupe::detail::observing
