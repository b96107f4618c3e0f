#pragma once

#include <set>

#include "applications/version.hpp"
#include "core/objects/object_table.hpp"

namespace troupe::detail {

/// An alias is an object that callers use as a deployment. It points to the deployment of that name in the
/// application's current version, so a handle goes on working through updates.
class alias_table {
public:
  using version_finder = function_ref<const version*(const std::string&)>;

  explicit alias_table(object_table& objects) : objects_{objects}, out_{objects.out()} {}

  void answer(const alias_wanted& message, const version& current);
  /// Tells followers what has changed, and ends the aliases whose deployment is gone.
  void settle(version_finder current_of);
  void on_news(const deployment_placed& news);

  void on(endpoint from, const actor_followed& message);
  void on(endpoint from, const gone& message);
  template <class Message>
  void on(endpoint from, Message message) {
    const auto found = aliases_.find(message.id);
    if (found == aliases_.end()) return answer_for_the_dead(out_, from, message);
    message.id = found->second.target.id;
    objects_.send(manager_of(message.id), message);
  }

private:
  struct alias {
    object self;
    std::string application;
    std::string name;
    deployment_placed target{};
    std::set<endpoint> followers{};
  };

  void announce(const alias& changed, const std::set<endpoint>& followers) const;

  object_table& objects_;
  outbox& out_;
  std::map<object_id, alias> aliases_;
};

}  // namespace troupe::detail
