#include "applications/registration.hpp"

#include "base/machine/machine.hpp"
#include "core/objects/head_calls.hpp"

namespace troupe::detail {
namespace {

constexpr auto refiling_pause = 10s;

}  // namespace

registration::registration(object_table& objects, std::uint64_t number, const version_offered& first)
    : objects_{objects},
      name_{registered_name(first.spec.application)},
      id_{objects.out().self(), number},
      claimed_{
          swap_name(objects, {{}, name_, {id_}, first.replaces, first.is_recovered}, wait_limit::bounded)} {}

bool registration::has_name() const {
  return has_value(claimed_) && decode<name_holder>(claimed_->result.content).id == id_;
}

std::optional<failure> registration::refusal() const {
  if (has_failed(claimed_)) return failure_in(claimed_->result.content);
  if (!claimed_->is_resolved() || has_name()) return std::nullopt;
  return failure{failure_kind::overloaded, "another program is starting an application of that name"};
}

std::optional<std::map<std::string, deployment_changes>> registration::changes_in(const version& current,
                                                                                  const generation& wanted) {
  if (std::exchange(asked_for_, wanted) != wanted) {
    asked_.clear();
    for (const route_part& each : current.offer.deployments) {
      if (current.news_of(each).changes == 0) continue;
      const endpoint manager = manager_of(each.held->id);
      const object& reply = asked_[each.name] = objects_.expect(manager);
      objects_.send(manager, changes_wanted{reply->id, each.held->id});
    }
  }
  std::map<std::string, deployment_changes> changes;
  for (const auto& [name, reply] : asked_) {
    // A lost deployment must not erase the changes that the head has stored for it.
    if (!has_value(reply)) return std::nullopt;
    changes.emplace(name, decode<deployment_changes>(reply->result.content));
  }
  return changes;
}

std::optional<failure> registration::file(const version& served, const ingress_set& ingresses) {
  const version_offered& current = served.offer;
  const deadline now = objects_.out().now();
  if (filed_ && has_failed(filed_) && std::exchange(on_file_, {}) != generation{}) {
    next_attempt_ = now + refiling_pause;
    return failure_in(filed_->result.content);
  }
  // A version without a creation spec is filed only to revoke the previous recovery spec.
  if (current.creation_spec.empty() && !filed_) return std::nullopt;
  std::uint64_t times_changed = 0;
  for (const auto& [id, each] : served.news) {
    // A forgotten deployment reports no changes, so keep what is on file.
    if (each.death && std::get<0>(on_file_) == current.spec.number) return std::nullopt;
    times_changed += each.changes;
  }
  const generation wanted{current.spec.number, ingresses.port(), times_changed};
  if (now < next_attempt_ || on_file_ == wanted) return std::nullopt;
  const auto changes = changes_in(served, wanted);
  if (!changes) return std::nullopt;
  on_file_ = wanted;
  const application_updates updates{current.spec.number, ingresses.port(), ingresses.terms(),
                                    current.spec.http, *changes};
  const recovery_spec terms{name_, id_, "the application '" + name_.name + "'", host_name(),
                            pack(updates).bytes};
  filed_ = ask_head(objects_, port::registry,
                    recovery_registered{{}, terms, current.creation_spec, current.spec.job.program},
                    wait_limit::endless);
  for (const auto& [name, each] : *changes) {
    if (each.configuration && each.configuration->empty())
      return failure{failure_kind::input, unstored_configuration(name)};
  }
  return std::nullopt;
}

void registration::release(bool keeps_recovery) {
  swap_name(objects_, {.name = name_, .replacing = id_, .keeps_recovery = keeps_recovery},
            wait_limit::endless);
}

}  // namespace troupe::detail
