#include "head/event_history.hpp"
#include "protocol/messages/objects.hpp"

namespace troupe::detail {
namespace {

// These limits apply to each job.
constexpr std::int64_t event_bytes_max = std::int64_t{8} << 20;
constexpr std::int64_t functions_max = 1000;
constexpr std::int64_t failures_max = 100;

constexpr std::size_t event_page_bytes = std::size_t{512} << 10;

}  // namespace

void event_history::on(endpoint, events_reported message) {
  const std::string& job = message.name;
  event_batch batch = std::move(message.batch);
  for (metric_sample& each : std::exchange(batch.metrics, {})) reported_.add(std::move(each));
  for (const function_totals& each : batch.totals) count(each);
  if (!database_.select("SELECT 1 FROM jobs WHERE name = ?", job).next()) return;
  for (const function_totals& each : batch.totals) store(job, each);
  for (const call_failure& each : std::exchange(batch.failures, {})) store(job, each);
  if (!batch.events.empty()) store_events(job, batch);
}

void event_history::count(const function_totals& more) {
  if (more.kind == event_kind::span) return;
  metric_labels labels{{"kind", name_of(more.kind)}, {"function", more.name}};
  const auto add = [&](const char* name, const char* help, std::int64_t amount, double unit = 1) {
    calls_.add({metric_kind::counter, name, help, labels, static_cast<double>(amount) * unit});
  };
  add("troupe_calls_submitted_total", "Tasks and method calls", more.submitted);
  add("troupe_call_retries_total", "Attempts of ended calls beyond the first", more.retries);
  add("troupe_call_run_seconds_total", "Time that ended calls ran for", more.run_ns, 1e-9);
  using enum call_end;
  for (const auto& [end, calls] :
       {std::pair{succeeded, more.succeeded}, {failed, more.failed}, {cancelled, more.cancelled}}) {
    labels["outcome"] = name_of(end);
    add("troupe_calls_ended_total", "Calls that have ended", calls);
  }
}

void event_history::store(const std::string& job, function_totals more) {
  const auto kind = static_cast<std::int64_t>(more.kind);
  const bool has_room = database_.number(
      "SELECT EXISTS (SELECT 1 FROM functions WHERE job = ?1 AND kind = ?2 AND name = ?3) "
      "OR (SELECT count(*) FROM functions WHERE job = ?1) < ?4",
      job, kind, more.name, functions_max);
  if (!has_room) more.name = "(others)";
  database_.execute(
      "INSERT INTO functions VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO UPDATE SET "
      "submitted = submitted + ?4, succeeded = succeeded + ?5, failed = failed + ?6, "
      "cancelled = cancelled + ?7, retries = retries + ?8, run_ns = run_ns + ?9",
      job, kind, more.name, more.submitted, more.succeeded, more.failed, more.cancelled, more.retries,
      more.run_ns);
}

void event_history::store(const std::string& job, const call_failure& failed) {
  if (database_.number("SELECT count(*) FROM failures WHERE job = ?", job) >= failures_max) return;
  const buffer bytes = pack(failed).bytes;
  database_.execute("INSERT INTO failures (job, failure) VALUES (?, ?)", job, bytes);
}

void event_history::store_events(const std::string& job, const event_batch& batch) {
  const buffer bytes = pack(batch).bytes;
  database_.execute("INSERT INTO events (job, count, batch) VALUES (?, ?, ?)", job,
                    static_cast<std::int64_t>(batch.events.size() / sizeof(call_event)), bytes);
  constexpr const char* change =
      "UPDATE jobs SET event_bytes = event_bytes + ? WHERE name = ? RETURNING event_bytes";
  for (std::int64_t added = std::ssize(bytes);
       added != 0 && database_.number(change, added, job) > event_bytes_max;) {
    added = -database_.number(
        "DELETE FROM events WHERE position = (SELECT min(position) FROM events WHERE job = ?) "
        "RETURNING length(batch)",
        job);
  }
}

void event_history::on(endpoint, const activity_wanted& message) {
  respond(out_, message.reply, [&] {
    const std::string job = jobs_.find(message.job).name;
    job_activity found{.events_kept = database_.number("SELECT sum(count) FROM events WHERE job = ?", job)};
    for (query rows = database_.select("SELECT * FROM functions WHERE job = ? ORDER BY rowid", job);
         rows.next();) {
      found.totals.push_back({static_cast<event_kind>(*rows.integer(1)), rows.text(2), *rows.integer(3),
                              *rows.integer(4), *rows.integer(5), *rows.integer(6), *rows.integer(7),
                              *rows.integer(8)});
    }
    for (query rows = database_.select("SELECT failure FROM failures WHERE job = ? ORDER BY position", job);
         rows.next();)
      found.failures.push_back(decode<call_failure>({.bytes = rows.bytes(0)}));
    return found;
  });
}

void event_history::on(endpoint, const events_wanted& message) {
  respond(out_, message.reply, [&] {
    event_page page;
    query rows = database_.select(
        "SELECT position, batch FROM events WHERE job = ? AND position < ? ORDER BY position DESC",
        jobs_.find(message.job).name, message.before);
    for (std::size_t bytes = 0; bytes < event_page_bytes && rows.next();
         bytes += page.batches.back().size()) {
      page.before = *rows.integer(0);
      page.batches.push_back(rows.bytes(1));
    }
    return page;
  });
}

void event_history::on(endpoint, const metrics_wanted& message) {
  std::vector<metric_sample> all = calls_.samples();
  std::ranges::move(reported_.samples(), std::back_inserter(all));
  answer(out_, message.reply, all);
}

}  // namespace troupe::detail
