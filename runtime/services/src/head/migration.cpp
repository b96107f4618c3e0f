// Brings the head's database from an earlier version to the current one.

#include <unordered_map>

#include "head/database.hpp"
#include "head/schema.hpp"
#include "protocol/messages/events.hpp"
#include "protocol/wire/message.hpp"

namespace troupe::detail {
namespace {

// These are what version 1 stored in `events`.

struct event_of_version_1 {
  std::uint64_t serial;
  std::int64_t submitted_ns;
  std::int64_t started_ns;
  std::int64_t duration_ns;
  std::uint64_t worker;
  std::uint64_t result_bytes;
  std::uint32_t fetch_us;
  std::uint16_t function;  ///< An index into `totals`.
  std::uint16_t inputs;    ///< How many pairs of `inputs` belong to this call.
  std::uint32_t attempts;
  call_state end;
  std::array<std::uint8_t, 3> unused;
};

struct batch_of_version_1 {
  endpoint source{};
  std::vector<group_totals> totals{};
  packed_list<event_of_version_1> events{};
  std::vector<std::uint64_t> inputs{};  ///< The creator and the serial of each.
};

group_id group_by_function(const group_totals& totals) {
  return group_of(totals.kind, totals.name, {}, {});
}

event_list converted(const batch_of_version_1& batch) {
  event_list list{.listed = std::ssize(batch.events)};
  for (std::size_t next_input = 0; const event_of_version_1& old : batch.events) {
    call_event made{.id = old.serial == 0 ? object_id{} : object_id{batch.source, old.serial},
                    .group = group_by_function(batch.totals.at(old.function)),
                    .submitted_ns = old.submitted_ns,
                    .ready_ns = old.submitted_ns,
                    .started_ns = old.started_ns,
                    .duration_ns = old.duration_ns,
                    .fetch_us = old.fetch_us,
                    .worker = codec<endpoint>::decode(old.worker),
                    .result_bytes = old.result_bytes,
                    .attempts = old.attempts,
                    .state = old.end};
    for (int i = 0; i < old.inputs; ++i, next_input += 2)
      list.links.push_back(
          {{codec<endpoint>::decode(batch.inputs.at(next_input)), batch.inputs.at(next_input + 1)}, made.id});
    list.events.push_back(made);
  }
  return list;
}

/// Each function becomes one group, with the edges and the durations of the events that were kept.
void group_calls(database& stored, const std::string& job) {
  std::vector<group_totals> groups;
  std::unordered_map<group_id, std::size_t> positions;
  for (query rows = stored.select("SELECT * FROM functions WHERE job = ? ORDER BY rowid", job);
       rows.next();) {
    group_totals& made = groups.emplace_back(group_totals{.kind = static_cast<event_kind>(*rows.integer(1)),
                                                          .name = rows.text(2),
                                                          .submitted = *rows.integer(3),
                                                          .succeeded = *rows.integer(4),
                                                          .failed = *rows.integer(5),
                                                          .cancelled = *rows.integer(6),
                                                          .retries = *rows.integer(7),
                                                          .run_ns = *rows.integer(8)});
    made.id = made.name == totals_of_others().name && !positions.contains(other_groups)
                  ? other_groups
                  : group_by_function(made);
    positions.emplace(made.id, groups.size() - 1);
  }

  std::map<std::int64_t, event_list> lists;
  std::unordered_map<object_id, group_id> makers;
  for (query rows = stored.select("SELECT position, batch FROM events WHERE job = ?", job); rows.next();) {
    const event_list& list = lists[*rows.integer(0)] =
        converted(decode<batch_of_version_1>({.bytes = rows.bytes(1)}));
    for (const call_event& each : list.events) {
      if (!positions.contains(each.group)) continue;
      makers.emplace(each.id, each.group);
      if (each.started_ns == 0) continue;
      groups[positions[each.group]].durations.add(each.duration_ns);
      groups[positions[each.group]].add_node(each.worker.node);
    }
  }
  for (auto& [position, list] : lists) {
    for (call_link& each : list.links) {
      if (!makers.contains(each.from) || !makers.contains(each.to)) continue;
      each.from_group = makers[each.from];
      ++groups[positions[makers[each.to]]].edge_from(each.from_group, each.role).count;
    }
    stored.execute("UPDATE events SET batch = ? WHERE position = ?", pack(list).bytes, position);
  }
  for (const group_totals& each : groups) {
    stored.execute("INSERT INTO groups (job, id, totals) VALUES (?, ?, ?)", job,
                   static_cast<std::int64_t>(each.id), pack(each).bytes);
  }
  stored.execute(
      "UPDATE jobs SET group_count = ?2, "
      "event_bytes = (SELECT coalesce(sum(length(batch)), 0) FROM events WHERE job = ?1) WHERE name = ?1",
      job, std::ssize(groups));
}

}  // namespace

void database::migrate() {
  if (number("PRAGMA user_version") != 1) return;
  transact(durability::lasting, [&] {
    // Another process may have done it meanwhile.
    if (number("PRAGMA user_version") != 1) return;
    run_script(additions_of_version_2);
    std::vector<std::string> jobs;
    for (query rows = select("SELECT name FROM jobs"); rows.next();) jobs.push_back(rows.text(0));
    for (const std::string& job : jobs) group_calls(*this, job);
    run_script("DROP TABLE functions; PRAGMA user_version = 2");
  });
}

}  // namespace troupe::detail
