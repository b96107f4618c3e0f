#include "head/event_history.hpp"

#include <cmath>

namespace troupe::detail {

void event_history::on(endpoint, events_reported message) {
  const std::string& job = message.name;
  event_batch& batch = message.batch;
  for (metric_sample& each : batch.metrics) reported_.add(std::move(each));
  for (const group_totals& each : batch.groups) count(each);
  if (!database_.select("SELECT 1 FROM jobs WHERE name = ?", job).next()) return;
  for (const group_totals& each : batch.groups) store(job, each);
  for (const call_failure& each : batch.failures) store(job, each);
  if (!batch.kept.empty()) store(job, batch.kept);
  // Another job's worker outlives this one, whose last running calls stay on record.
  if (batch.activity && database_.number("SELECT state = 'running' FROM jobs WHERE name = ?", job))
    store(job, batch.source, *batch.activity);
}

void event_history::offer_cpus(double cpus) {
  database_.execute("UPDATE jobs SET milli_cpus = ?1 WHERE state = 'running' AND milli_cpus < ?1",
                    static_cast<std::int64_t>(std::llround(cpus * 1000)));
}

void event_history::limit_cpus(const std::string& job, double cpus) {
  database_.execute("UPDATE jobs SET max_milli_cpus = ? WHERE name = ?",
                    static_cast<std::int64_t>(std::llround(cpus * 1000)), job);
}

void event_history::on_states_changed(const std::string& job, function_ref<bool(node_id)> is_dead) {
  std::vector<std::pair<endpoint, worker_activity>> ended;
  for (query rows = database_.select("SELECT node, worker, calls FROM running WHERE job = ?", job);
       rows.next();) {
    const endpoint worker{static_cast<node_id>(*rows.integer(0)),
                          static_cast<std::uint32_t>(*rows.integer(1))};
    if (is_dead(worker.node)) ended.emplace_back(worker, decode<worker_activity>({.bytes = rows.bytes(2)}));
  }
  for (const auto& [worker, activity] : ended) {
    for (const group_totals& each : activity.interruptions()) store(job, each);
    store(job, worker, {});
  }
}

void event_history::count(const group_totals& more) {
  if (more.name.empty() || (more.kind != event_kind::task && more.kind != event_kind::method)) return;
  metric_labels labels{{"kind", name_of(more.kind)}, {"function", more.name}};
  const auto add = [&](const char* name, const char* help, std::int64_t amount, double unit = 1) {
    calls_.add({metric_kind::counter, name, help, labels, static_cast<double>(amount) * unit});
  };
  add("troupe_calls_submitted_total", "Tasks and method calls", more.submitted);
  add("troupe_call_retries_total", "Attempts of ended calls beyond the first", more.retries);
  add("troupe_call_run_seconds_total", "Time that ended calls ran for", more.run_ns, 1e-9);
  using enum call_state;
  for (const auto& [end, calls] : {std::pair{succeeded, more.succeeded},
                                   {failed, more.failed},
                                   {cancelled, more.cancelled},
                                   {not_run, more.not_run}}) {
    labels["outcome"] = name_of(end);
    add("troupe_calls_ended_total", "Calls that have ended", calls);
  }
}

void event_history::store(const std::string& job, const group_totals& more) {
  std::int64_t bytes_before = 0;
  const auto stored = [&](group_id id) -> std::optional<group_totals> {
    query row = database_.select("SELECT totals FROM groups WHERE job = ? AND id = ?", job,
                                 static_cast<std::int64_t>(id));
    if (!row.next()) return std::nullopt;
    const buffer bytes = row.bytes(0);
    bytes_before = std::ssize(bytes);
    return decode<group_totals>({.bytes = bytes});
  };
  std::optional<group_totals> sum = stored(more.id);
  if (!sum) {
    const bool has_room =
        more.is_always_kept() ||
        database_.number(
            "UPDATE jobs SET group_count = group_count + 1 WHERE name = ? AND group_count < ? RETURNING 1",
            job, static_cast<std::int64_t>(groups_max));
    sum = has_room ? group_totals{more.id} : stored(other_groups).value_or(totals_of_others());
  }

  sum->add(more);
  const buffer bytes = pack(*sum).bytes;
  charge(job, std::ssize(bytes) - bytes_before);
  database_.execute(
      "INSERT INTO groups (job, id, totals) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET totals = ?3", job,
      static_cast<std::int64_t>(sum->id), bytes);
}

void event_history::store(const std::string& job, const call_failure& failed) {
  const auto group = static_cast<std::int64_t>(failed.group);
  const bool is_first =
      !database_.select("SELECT 1 FROM failures WHERE job = ? AND group_id = ?", job, group).next();
  if (!has_room_for_failure(database_.number("SELECT count(*) FROM failures WHERE job = ?", job), is_first))
    return;
  const buffer bytes = pack(failed).bytes;
  charge(job, std::ssize(bytes));
  database_.execute("INSERT INTO failures (job, failure, group_id) VALUES (?, ?, ?)", job, bytes, group);
}

void event_history::charge(const std::string& job, std::int64_t bytes) {
  if (bytes != 0)
    database_.execute("UPDATE jobs SET record_bytes = record_bytes + ? WHERE name = ?", bytes, job);
}

void event_history::store(const std::string& job, const event_list& kept) {
  const buffer bytes = pack(kept).bytes;
  database_.execute("INSERT INTO events (job, count, batch) VALUES (?, ?, ?)", job, kept.listed, bytes);
  constexpr const char* change =
      "UPDATE jobs SET event_bytes = event_bytes + ? WHERE name = ? RETURNING event_bytes";
  for (std::int64_t added = std::ssize(bytes);
       added != 0 && std::cmp_greater(database_.number(change, added, job), job_event_bytes_max);) {
    added = -database_.number(
        "DELETE FROM events WHERE position = (SELECT min(position) FROM events WHERE job = ?) "
        "RETURNING length(batch)",
        job);
  }
}

void event_history::store(const std::string& job, endpoint worker, const worker_activity& activity) {
  const auto node = static_cast<std::int64_t>(worker.node);
  const std::int64_t index = worker.index;
  if (activity.empty())
    return database_.execute("DELETE FROM running WHERE job = ? AND node = ? AND worker = ?", job, node,
                             index);
  database_.execute("INSERT OR REPLACE INTO running VALUES (?, ?, ?, ?)", job, node, index,
                    pack(activity).bytes);
}

job_activity event_history::activity(const std::string& job) {
  const job_info info = jobs_.find(job);
  const std::string& name = info.name;
  const std::int64_t milli_cpus = database_.number(
      "SELECT iif(max_milli_cpus > 0, min(max_milli_cpus, milli_cpus), milli_cpus) FROM jobs WHERE name = ?",
      name);
  job_activity found{.name = name,
                     .arguments = info.arguments,
                     .state = info.state,
                     .started_ns = info.started_ns,
                     .until_ns = info.ended_ns.value_or(wall_clock_ns()),
                     .cpus = static_cast<double>(milli_cpus) / 1000,
                     .events_kept = database_.number("SELECT sum(count) FROM events WHERE job = ?", name)};
  for (query rows = database_.select("SELECT totals FROM groups WHERE job = ? ORDER BY position", name);
       rows.next();)
    found.groups.push_back(decode<group_totals>({.bytes = rows.bytes(0)}));
  for (query rows = database_.select("SELECT failure FROM failures WHERE job = ? ORDER BY position", name);
       rows.next();)
    found.failures.push_back(decode<call_failure>({.bytes = rows.bytes(0)}));
  for (query rows = database_.select("SELECT calls FROM running WHERE job = ?", name); rows.next();)
    std::ranges::copy(decode<worker_activity>({.bytes = rows.bytes(0)}).running,
                      std::back_inserter(found.running));

  // A worker that runs a constructor knows its actor's group only by the id.
  for (call_failure& each : found.failures) {
    if (!each.name.empty()) continue;
    const auto group = std::ranges::find(found.groups, each.group, &group_totals::id);
    if (group != found.groups.end()) std::tie(each.name, each.site) = std::tie(group->name, group->site);
  }
  return found;
}

event_page event_history::events(const std::string& job, std::int64_t before) {
  event_page page;
  query rows = database_.select(
      "SELECT position, batch FROM events WHERE job = ? AND position < ? ORDER BY position DESC",
      jobs_.find(job).name, before);
  for (std::size_t bytes = 0; bytes < event_page::bytes_wanted && rows.next();
       bytes += page.lists.back().size()) {
    page.before = *rows.integer(0);
    page.lists.push_back(rows.bytes(1));
  }
  return page;
}

std::vector<metric_sample> event_history::metrics() const {
  std::vector<metric_sample> all = calls_.samples();
  std::ranges::move(reported_.samples(), std::back_inserter(all));
  return all;
}

}  // namespace troupe::detail
