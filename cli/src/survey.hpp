#pragma once

#include <utility>
#include <vector>

#include "head/head_client.hpp"
#include "head/messages.hpp"

namespace troupe::cli {

/// Puts a question to every living node, the head first. One that dies meanwhile is left out.
template <class Answer, class Request>
std::vector<std::pair<detail::node_id, Answer>> survey(detail::head_client& head, detail::port service,
                                                       const Request& question) {
  using namespace detail;
  std::vector<std::pair<node_id, Answer>> answers;
  for (const member_status& each : head.ask<std::vector<member_status>>(port::membership, status_wanted{})) {
    try {
      if (each.is_alive())
        answers.emplace_back(each.node.id, head.ask<Answer>(each.node.id, service, question));
    } catch (const object_lost_error&) {
      continue;
    }
  }
  return answers;
}

/// Of those that are running, by their programs.
inline std::map<detail::endpoint, std::string> job_names(detail::head_client& head) {
  std::map<detail::endpoint, std::string> names;
  for (auto& [node, some] : survey<decltype(names)>(head, detail::port::launcher, detail::job_names_wanted{}))
    names.merge(some);
  return names;
}

}  // namespace troupe::cli
