#include "applications/registration.hpp"

#include "names/registry.hpp"
#include "node/machine.hpp"

namespace troupe::detail {
namespace {

constexpr auto refiling_pause = 10s;

}  // namespace

registration::registration(object_table& objects, std::uint64_t number, const version_offered& first)
    : objects_{objects},
      name_{registered_name(first.spec.application)},
      id_{objects.out().self(), number},
      claimed_{swap_name(objects, {{}, name_, {id_}, first.replaces, first.comes_back}, patience::bounded)} {}

bool registration::has_name() const {
  return has_value(claimed_) && decode<name_holder>(claimed_->result.content).id == id_;
}

std::optional<failure> registration::refusal() const {
  if (has_failed(claimed_)) return failure_in(claimed_->result.content);
  if (!claimed_->is_resolved() || has_name()) return std::nullopt;
  return failure{failure_kind::overloaded, "another program is starting an application of that name"};
}

std::optional<failure> registration::file(const version_offered& current, const ingress_set& ingresses) {
  const deadline now = objects_.out().now();
  if (filed_ && has_failed(filed_) && std::exchange(on_file_, {}) != std::pair<int, int>{}) {
    next_attempt_ = now + refiling_pause;
    return failure_in(filed_->result.content);
  }
  const std::pair wanted{current.spec.number, ingresses.port()};
  if (now < next_attempt_ || std::exchange(on_file_, wanted) == wanted) return std::nullopt;
  // One without a blueprint only revokes the last.
  if (current.blueprint.empty() && !filed_) return std::nullopt;
  const application_codicil codicil{wanted.first, wanted.second, ingresses.terms(), current.spec.http};
  const will_terms terms{name_, id_, "the application '" + name_.name + "'", host_name(),
                         pack(codicil).bytes};
  filed_ = ask_head(objects_, port::registry,
                    will_made{{}, terms, current.blueprint, current.spec.job.program}, patience::endless);
  return std::nullopt;
}

void registration::release(bool keeps_will) {
  swap_name(objects_, {.name = name_, .replacing = id_, .keeps_will = keeps_will}, patience::endless);
}

}  // namespace troupe::detail
