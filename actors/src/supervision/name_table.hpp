#pragma once

#include <map>

#include "supervision/messages.hpp"

namespace troupe::detail {

/// The names of actors, by job or namespace. A name holds nothing alive.
class name_table {
public:
  explicit name_table(outbox& out) : out_{out} {}

  void on(endpoint, const name_swapped& message) {
    if (message.scope.job) out_.send(message.scope.job, watch{});
    const std::pair key{message.scope, message.name};
    const auto found = names_.find(key);
    const named_actor before = found == names_.end() ? named_actor{} : found->second;
    if (before.id == message.replacing) {
      names_.erase(key);
      if (message.claim.id) names_.emplace(key, message.claim);
    }
    if (message.reply) answer(out_, message.reply, before);
  }

  void on(endpoint from, const gone&) {
    auto each = names_.lower_bound({{from.node, from}, {}});
    while (each != names_.end() && each->first.first.job == from) each = names_.erase(each);
  }

private:
  outbox& out_;
  std::map<std::pair<name_scope, std::string>, named_actor> names_;
};

}  // namespace troupe::detail
