#include "objects/directory.hpp"

#include <fmt/format.h>

namespace troupe::detail {
namespace {

outcome lost(const object_id& id, std::string_view why) {
  return failed_with({failure_kind::object_lost, fmt::format("object {} is lost: {}", to_string(id), why)});
}

}  // namespace

void directory::receive(const frame& in) {
  dispatch<published, publication_settled, resolved, holds_changed, value_wanted, hold_wanted, gone>(
      *this, in, objects_.import(in));
  objects_.release_dropped();
}

directory::entry& directory::find_or_query(const object_id& id) {
  const auto [found, is_new] = entries_.try_emplace(id);
  if (is_new) {
    // Either its publication is still under way, or the object has ended. Only the creator can tell.
    concerns_[id.creator].insert(id);
    objects_.watch(id.creator);
    out_.send(id.creator, publication_queried{id});
  }
  return found->second;
}

void directory::on(endpoint from, const published& message) {
  entry& made = entries_[message.id];
  made.published = true;
  made.keeper = message.keeper;
  change_hold(message.id, made, from, 1);
}

void directory::on(endpoint, const publication_settled& message) {
  const auto found = entries_.find(message.id);
  if (found == entries_.end() || found->second.published) return;
  found->second.published = true;
  settle(message.id, found->second, lost(message.id, "the node that passed it on has gone"));
  forget_if_unheld(message.id);
}

void directory::on(endpoint, resolved message) {
  const auto found = entries_.find(message.id);
  if (found != entries_.end()) settle(message.id, found->second, std::move(message.result));
}

void directory::on(endpoint, const holds_changed& message) {
  for (const auto& [id, holder, delta] : message.changes) {
    change_hold(id, find_or_query(id), holder, delta);
    forget_if_unheld(id);
  }
}

void directory::on(endpoint from, const value_wanted& message) {
  entry& wanted = find_or_query(message.id);
  if (wanted.result) return objects_.send(from, resolved{message.id, *wanted.result});
  wanted.readers.push_back(from);
}

void directory::on(endpoint from, const hold_wanted& message) {
  object held;
  if (const auto found = entries_.find(message.id); found != entries_.end()) {
    change_hold(message.id, found->second, out_.self(), 1);
    held = objects_.import(message.id);
  }
  objects_.send(from, resolved{message.reply, {pack(held)}});
}

void directory::on(endpoint from, const gone& message) {
  objects_.on(from, message);
  auto concerns = concerns_.extract(from);
  if (!concerns) return;
  for (const object_id& id : concerns.mapped()) {
    entry& held = entries_.at(id);
    held.holds.erase(from);
    if (id.creator == from) {
      held.published = true;
      if (!held.keeper) settle(id, held, lost(id, "the process that was to compute it " + message.reason));
    }
    forget_if_unheld(id);
  }
}

void directory::change_hold(const object_id& id, entry& held, endpoint holder, std::int64_t delta) {
  if ((held.holds[holder] += delta) != 0) {
    concerns_[holder].insert(id);
    objects_.watch(holder);
    return;
  }
  held.holds.erase(holder);
  // A creator stays concerned to the end, in case it dies before it has sent the value.
  if (holder != id.creator) concerns_[holder].erase(id);
}

void directory::settle(const object_id& id, entry& held, outcome result) {
  if (held.result) return;
  held.result = std::move(result);
  for (const endpoint reader : std::exchange(held.readers, {}))
    objects_.send(reader, resolved{id, *held.result});
}

void directory::forget_if_unheld(const object_id& id) {
  const auto found = entries_.find(id);
  if (!found->second.published || !found->second.holds.empty()) return;
  if (found->second.keeper) out_.send(found->second.keeper, unreferenced{id});
  if (const auto creator = concerns_.find(id.creator); creator != concerns_.end()) creator->second.erase(id);
  entries_.erase(found);
}

}  // namespace troupe::detail
