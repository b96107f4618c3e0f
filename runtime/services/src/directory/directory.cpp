#include "directory/directory.hpp"
#include "base/system.hpp"

#include <fmt/core.h>
#include <algorithm>

namespace troupe::detail {

void directory::receive(const frame& in) {
  {
    const std::vector<object> objects = objects_.import(in);
    objects_.receive(in, objects);
    dispatch<references_changed, published, resolved, value_wanted, orphan_spec_sent, publication_settled,
             result_cancelled, references_recounted, reference_wanted, wait_probed, gone, cause_wanted,
             holders_wanted, pending_counted, handover_wanted, objects_handed_over, failure_left_unread,
             failure_ignored>(*this, in, objects);
  }
  objects_.release_dropped();
}

directory::entry& directory::find_or_query(const object_id& id) {
  const auto [found, is_new] = entries_.try_emplace(id);
  if (is_new) {
    // Either its publication is still under way, or the object has ended. Only the creator can tell.
    concern(id.creator, id, found->second);
    out_.send(id.creator, publication_queried{id});
  }
  return found->second;
}

void directory::on(endpoint from, const published& message) {
  entry& made = entries_[message.id];
  made.published = true;
  made.manager = message.manager;
  made.producer = from;
  made.made_by = message.made_by;
  change_reference(message.id, made, {from, from}, 1);
}

void directory::on(endpoint, orphan_spec_sent message) {
  entry& held = entries_.at(message.id);
  if (try_to_keep(held, message.orphan)) held.orphan = std::move(message.orphan);
}

void directory::on(endpoint, const publication_settled& message) {
  const auto found = entries_.find(message.id);
  if (found == entries_.end() || found->second.published) return;
  found->second.published = true;
  settle(message.id, found->second, failed_with(lost(message.id, "the node that passed it on has gone")));
  forget_if_unheld(message.id);
}

void directory::on(endpoint, resolved message) {
  const auto found = entries_.find(message.id);
  if (found != entries_.end()) settle(message.id, found->second, std::move(message.result));
}

void directory::on(endpoint, const result_cancelled& message) {
  const entry& pending = find_or_query(message.id);
  if (!pending.result) out_.send(pending.producer ? pending.producer : message.id.creator, message);
}

void directory::on(endpoint, const failure_left_unread& message) {
  if (const auto found = entries_.find(message.id); found != entries_.end())
    found->second.unread_by = message.job;
}

void directory::on(endpoint, const failure_ignored& message) {
  if (const auto found = entries_.find(message.id); found != entries_.end()) --found->second.times_read;
}

void directory::on(endpoint, const references_changed& message) {
  for (const auto& [id, holder, granter, delta] : message.changes) {
    change_reference(id, find_or_query(id), {holder, granter}, delta);
    forget_if_unheld(id);
  }
}

void directory::on(endpoint, const references_recounted& message) {
  for (const auto& [id, holder, granter, count] : message.references) {
    const auto found = entries_.find(id);
    if (found == entries_.end()) continue;
    if (count == 0) found->second.references.erase({holder, granter});
    if (count > 0) found->second.references[{holder, granter}] = count;
    forget_if_unheld(id);
  }
}

void directory::on(endpoint from, const value_wanted& message) {
  entry& wanted = find_or_query(message.id);
  ++wanted.times_read;
  if (wanted.result) return objects_.send(from, resolved{message.id, *wanted.result});
  wanted.readers.push_back(from);
}

void directory::on(endpoint from, const reference_wanted& message) {
  object held;
  if (const auto found = entries_.find(message.id); found != entries_.end()) {
    change_reference(message.id, found->second, {out_.self(), out_.self()}, 1);
    held = objects_.import({message.id, found->second.made_by}, out_.self());
  }
  objects_.send(from, resolved{message.reply, {pack(held)}});
}

void directory::on(endpoint from, const wait_probed& message) {
  const auto found = entries_.find(message.point.id);
  if (found == entries_.end() || found->second.result || !found->second.producer) return;
  out_.send(from, wait_explained{message,
                                 {.blockers = {{wait_kind::result, found->second.producer, found->first}}}});
}

void directory::on(endpoint from, const gone& message) {
  auto concerns = concerns_.extract(from);
  if (!concerns) return;
  std::map<endpoint, references_queried> doubts;
  for (const object_id& id : concerns.mapped()) {
    entry& held = entries_.at(id);
    held.concerned.erase(from);
    std::erase_if(held.references, [&](const auto& each) {
      const auto& [which, count] = each;
      if (which.holder == from) return true;
      if (which.granter == from && count > 0) doubts[which.holder].ids.push_back(id);
      return which.granter == from && count < 0;
    });
    if (id.creator == from) on_creator_gone(id, held, message);
    forget_if_unheld(id);
  }
  for (auto& [holder, query] : doubts) {
    query.granter = from;
    out_.send(holder, query);
  }
}

void directory::on(endpoint, const cause_wanted& message) {
  const object_id& id = message.point.id;
  const auto found = entries_.find(id);
  if (found != entries_.end() && found->second.result) {
    const outcome& result = *found->second.result;
    return answer(out_, message.reply,
                  cause{to_string(id) + (result.failed ? " has failed: " + explain(failure_in(result.content))
                                                       : " has its value, and waits for nothing")});
  }
  const bool has_producer = found != entries_.end() && found->second.producer;
  answer(out_, message.reply,
         cause{"", {{wait_kind::result, has_producer ? found->second.producer : id.creator, id}}});
}

void directory::on(endpoint, const holders_wanted& message) {
  const std::set<object_id> blobs{message.blobs.begin(), message.blobs.end()};
  std::vector<blob_holders> all;
  for (const auto& [id, each] : entries_) {
    const object_id blob = each.result && each.result->content.blob ? each.result->content.blob->id : id;
    if (!blobs.contains(blob)) continue;
    blob_holders& found = all.emplace_back(blob_holders{id, blob});
    for (const auto& [which, count] : each.references) {
      if (count > 0) found.holders.push_back(which.holder);
    }
  }
  answer(out_, message.reply, all);
}

void directory::on(endpoint, const pending_counted& message) {
  const auto is_pending = [](const auto& each) { return !each.second.result && !each.second.manager; };
  answer(out_, message.reply, std::ranges::count_if(entries_, is_pending));
}

void directory::on(endpoint, const handover_wanted& message) {
  const endpoint drain_target = service_at(message.drain_target, port::directory);
  const object adopted = objects_.expect(drain_target);
  objects_.listen(adopted, [this, reply = message.reply](const object& done) {
    out_.send(reply.creator, resolved{reply, done->result});
  });
  objects_handed_over handed{.reply = adopted->id, .jobs = message.jobs};
  for (const auto& [id, each] : entries_) {
    if (each.manager == out_.local(port::store)) handed.blobs.push_back(id);
    if (each.result && !each.manager) handed.values.push_back({id, *each.result});
  }
  objects_.send(drain_target, handed);
}

void directory::on(endpoint, objects_handed_over message) {
  const auto adopt = [&](const object_id& id, entry made) {
    made.published = true;
    const auto [found, is_new] = entries_.try_emplace(id, std::move(made));
    if (!is_new) return;
    for (const endpoint job : message.jobs) change_reference(id, found->second, {job, job}, 1);
    forget_if_unheld(id);
  };
  for (const object_id& id : message.blobs) {
    entry made;
    made.manager = out_.local(port::store);
    adopt(id, std::move(made));
  }
  for (resolved& each : message.values) {
    entry made;
    made.kept = {values_, each.result.content.bytes.size()};
    made.result = std::move(each.result);
    adopt(each.id, std::move(made));
  }
  answer(out_, message.reply, std::monostate{});
}

void directory::on_creator_gone(const object_id& id, entry& held, const gone& death) {
  held.published = true;
  if (held.manager || held.result || held.references.empty() || held.producer == out_.local(port::runner))
    return;
  held.producer = out_.local(port::runner);
  objects_.send(held.producer,
                call_inherited{id, std::exchange(held.orphan, {}),
                               lost(id, "the process that was to compute it " + death.reason)});
}

void directory::concern(endpoint party, const object_id& id, entry& held) {
  if (!held.concerned.insert(party).second) return;
  concerns_[party].insert(id);
  objects_.watch(party);
}

void directory::change_reference(const object_id& id, entry& held, reference which, std::int64_t delta) {
  const std::int64_t count = held.references[which] += delta;
  if (count == 0) held.references.erase(which);
  concern(which.holder, id, held);
  concern(which.granter, id, held);
}

bool directory::try_to_keep(entry& held, const value& content) {
  held.kept = {};
  if (!values_.has_room_for(content.bytes.size())) return false;
  held.kept = {values_, content.bytes.size()};
  return true;
}

void directory::settle(const object_id& id, entry& held, outcome result) {
  if (held.result) return;
  if (!try_to_keep(held, result.content)) {
    result = failed_with({failure_kind::overloaded,
                          fmt::format("node {} already keeps {} of small objects that have been passed on: "
                                      "drop some refs, or start it with a larger --store-bytes",
                                      to_string(out_.self().node), format_bytes(values_.limit()))});
  }
  held.result = std::move(result);
  held.orphan.reset();
  for (const endpoint reader : std::exchange(held.readers, {}))
    objects_.send(reader, resolved{id, *held.result});
}

void directory::forget_if_unheld(const object_id& id) {
  const auto found = entries_.find(id);
  const entry& held = found->second;
  if (!held.published || !held.references.empty()) return;
  if (held.manager) out_.send(held.manager, unreferenced{id});
  if (held.unread_by && held.result && held.times_read <= 0)
    objects_.unread().report(held.unread_by, held.result->content);
  // A reader normally has a reference, so any reader left here lost its reference with the granter.
  for (const endpoint reader : held.readers) {
    out_.send(reader, resolved{id, failed_with(lost(id, "the node that passed it on has gone"))});
  }
  for (const endpoint party : held.concerned) concerns_.at(party).erase(id);
  entries_.erase(found);
}

}  // namespace troupe::detail
