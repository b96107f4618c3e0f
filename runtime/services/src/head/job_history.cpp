#include "head/job_history.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "base/system.hpp"
#include "base/time.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t page_bytes = std::size_t{1} << 20;
/// Each row is charged this overhead, so that output written a character at a time is bounded too.
constexpr std::int64_t row_bytes = 64;

template <class... Parameters>
std::vector<job_info> select_jobs(database& stored, const char* clauses, const Parameters&... parameters) {
  const std::string sql = fmt::format(
      "SELECT name, arguments, state, status, reason, started_ns, ended_ns, owner, node, parent, restarts, "
      "max_restarts FROM jobs {}",
      clauses);
  std::vector<job_info> jobs;
  for (query rows = stored.select(sql.c_str(), parameters...); rows.next();) {
    jobs.push_back({.name = rows.text(0),
                    .arguments = decode<std::vector<std::string>>({.bytes = rows.bytes(1)}),
                    .state = rows.text(2),
                    .status = std::optional<int>{rows.integer(3)},
                    .reason = rows.text(4),
                    .started_ns = *rows.integer(5),
                    .ended_ns = rows.integer(6),
                    .owner = rows.text(7),
                    .node = static_cast<node_id>(*rows.integer(8)),
                    .is_forked = !rows.text(9).empty(),
                    .restarts = static_cast<int>(*rows.integer(10)),
                    .max_restarts = static_cast<int>(*rows.integer(11))});
  }
  return jobs;
}

}  // namespace

bool job_history::take_report(node_id node, std::int64_t number) {
  const auto sender = static_cast<std::int64_t>(node);
  if (number <= database_.number("SELECT last_report FROM members WHERE node = ?", sender)) return false;
  database_.execute("UPDATE members SET last_report = ? WHERE node = ?", number, sender);
  return true;
}

void job_history::add(const job_attached& job, const job_progress& progress) {
  forget_oldest_jobs();
  database_.execute(
      "INSERT INTO jobs (name, arguments, state, started_ns, parent, owner, node, progress, max_restarts) "
      "VALUES (?, ?, 'running', ?, ?, ?, ?, ?, ?)",
      job.name, pack(job.arguments).bytes, wall_clock_ns(), job.parent, job.owner,
      static_cast<std::int64_t>(progress.node), pack(progress).bytes, std::int64_t{progress.max_restarts()});
}

void job_history::forget_oldest_jobs() {
  database_.execute(
      "DELETE FROM jobs WHERE number IN (SELECT number FROM ("
      "  SELECT number, count(*) OVER newer AS jobs, sum(output_bytes + record_bytes + event_bytes) OVER "
      "newer AS bytes"
      "  FROM jobs WHERE state != 'running' WINDOW newer AS (ORDER BY ended_ns DESC, number DESC)"
      ") WHERE jobs > ? OR bytes > ?)",
      limits_.jobs, limits_.bytes);
}

void job_history::set_progress(const std::string& name, const job_progress& progress) {
  database_.execute("UPDATE jobs SET progress = ?, node = ?, restarts = ? WHERE name = ?",
                    pack(progress).bytes, static_cast<std::int64_t>(progress.node),
                    std::int64_t{progress.restarts}, name);
}

void job_history::finish(const job_info& job) {
  // Another machine's clock may be ahead or behind.
  const std::int64_t now = wall_clock_ns();
  database_.execute(
      "UPDATE jobs SET state = ?, status = ?, reason = ?, ended_ns = max(started_ns, ?), progress = NULL"
      " WHERE name = ?",
      job.state, job.status, job.reason, std::min(now, job.ended_ns.value_or(now)), job.name);
}

std::map<std::string, job_progress> job_history::unfinished() {
  std::map<std::string, job_progress> jobs;
  for (query rows = database_.select("SELECT name, progress FROM jobs WHERE state = 'running'"); rows.next();)
    jobs.emplace(rows.text(0), decode<job_progress>({.bytes = rows.bytes(1)}));
  return jobs;
}

job_info job_history::find(const std::string& job) {
  const std::vector<job_info> matches =
      job == "last" ? select_jobs(database_, "WHERE parent = '' ORDER BY number DESC LIMIT 1")
                    : select_jobs(database_, "WHERE name >= ?1 AND name < ?1 || 'z' LIMIT 2", job);
  if (matches.size() == 1 && !job.empty()) return matches.front();
  if (job == "last") throw input_error{"this cluster has run no job yet"};
  if (matches.size() < 2) throw input_error{fmt::format("there is no job '{}': see `troupe list jobs`", job)};
  throw input_error{fmt::format("'{}' fits several jobs, such as {} and {}: give more of the id", job,
                                matches[0].name, matches[1].name)};
}

std::vector<job_info> job_history::all() {
  return select_jobs(database_, "ORDER BY number");
}

void job_history::append_output(const std::string& name, int stream, const buffer& bytes) {
  const std::int64_t kept = database_.number(
      "UPDATE jobs SET output_bytes = output_bytes + ? WHERE name = ? RETURNING output_bytes",
      row_bytes + std::ssize(bytes), name);
  if (kept == 0) return;
  database_.execute("INSERT INTO output (job, stream, bytes) VALUES (?, ?, ?)", name, stream, bytes);
  if (kept <= limits_.job_bytes) return;
  database_.execute(
      "UPDATE jobs SET output_bytes = output_bytes - ?1, dropped_bytes = dropped_bytes + ?1 WHERE name = ?2",
      drop_oldest_output(name, kept - limits_.job_bytes), name);
}

/// Returns how many bytes were dropped: at least `bytes`, unless only one row is left.
std::int64_t job_history::drop_oldest_output(const std::string& name, std::int64_t bytes) {
  constexpr const char* oldest =
      "DELETE FROM output WHERE position = (SELECT min(position) FROM output WHERE job = ?1) "
      "AND position < (SELECT max(position) FROM output WHERE job = ?1) RETURNING length(bytes) + ?2";
  std::int64_t dropped = 0;
  for (std::int64_t one = 1; dropped < bytes && one > 0; dropped += one)
    one = database_.number(oldest, name, row_bytes);
  return dropped;
}

output_page job_history::read_output(const std::string& job, std::int64_t position) {
  output_page page{.job = find(job), .position = position};
  const std::string& name = page.job.name;
  const bool has_gap = database_.number(
      "SELECT dropped_bytes > 0 AND NOT EXISTS (SELECT 1 FROM output WHERE job = ?1 AND position <= ?2) "
      "FROM jobs WHERE name = ?1",
      name, position);
  if (has_gap) {
    const std::string note =
        fmt::format("troupe: some output is missing here, since only a job's latest {} are kept\n",
                    format_bytes(limits_.job_bytes));
    page.pieces.push_back({STDERR_FILENO, buffer::copy_of(bytes_of(note))});
  }
  query rows = database_.select(
      "SELECT position, stream, bytes FROM output WHERE job = ? AND position > ? ORDER BY position", name,
      position);
  for (std::size_t bytes = 0; bytes < page_bytes && rows.next(); bytes += page.pieces.back().bytes.size()) {
    page.position = *rows.integer(0);
    page.pieces.push_back({static_cast<int>(*rows.integer(1)), rows.bytes(2)});
  }
  return page;
}

std::int64_t job_history::start_of_tail(const std::string& job, std::int64_t bytes) {
  query rows = database_.select(
      "SELECT position, length(bytes) FROM output WHERE job = ? ORDER BY position DESC", find(job).name);
  for (; rows.next(); bytes -= row_bytes + *rows.integer(1)) {
    if (bytes <= 0) return *rows.integer(0);
  }
  return 0;
}

void job_history::set_record(const std::string& name, const record_made& record) {
  const std::int64_t replaced = database_.number(
      "SELECT length(bytes) + ? FROM records WHERE job = ? AND key = ?", row_bytes, name, record.key);
  const std::int64_t kept = database_.number(
      "UPDATE jobs SET record_bytes = record_bytes + ? WHERE name = ? RETURNING record_bytes",
      row_bytes + std::ssize(record.bytes) - replaced, name);
  // Records refer to earlier records, so past the limit the newest are dropped rather than the oldest.
  if (kept > limits_.record_bytes && replaced == 0) {
    return database_.execute("UPDATE jobs SET record_bytes = record_bytes - ? WHERE name = ?",
                             row_bytes + std::ssize(record.bytes), name);
  }
  if (kept == 0) return;
  database_.execute(
      "INSERT INTO records (job, key, bytes) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET bytes = "
      "excluded.bytes",
      name, record.key, record.bytes);
}

std::vector<job_record> job_history::records(const std::string& job, const std::string& prefix) {
  std::vector<job_record> found;
  query rows = database_.select(
      "SELECT key, bytes FROM records WHERE job = ?1 AND substr(key, 1, length(?2)) = ?2 ORDER BY position",
      find(job).name, prefix);
  while (rows.next()) found.push_back({rows.text(0), rows.bytes(1)});
  return found;
}

}  // namespace troupe::detail
