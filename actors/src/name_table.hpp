#pragma once

#include <map>
#include <string>

#include "messages.hpp"

namespace troupe::detail {

/// The names of the actors of the jobs whose programs run on this node. A name holds nothing alive.
class name_table {
public:
  explicit name_table(outbox& out) : out_{out} {}

  void on(endpoint, const name_swapped& message) {
    out_.send(message.job, watch{});
    auto& names = jobs_[message.job];
    const auto found = names.find(message.name);
    const named_actor before = found == names.end() ? named_actor{} : found->second;
    if (message.claim.id && before.id == message.replacing) names[message.name] = message.claim;
    answer(out_, message.reply, before);
  }

  void on(endpoint from, const gone&) { jobs_.erase(from); }

private:
  outbox& out_;
  std::map<endpoint, std::map<std::string, named_actor>> jobs_;
};

}  // namespace troupe::detail
