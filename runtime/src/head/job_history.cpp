#include "head/job_history.hpp"

#include <fmt/format.h>

#include "base/time.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

constexpr int format_version = 1;
constexpr const char* schema = R"(
  CREATE TABLE jobs (
    number INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    arguments BLOB NOT NULL,  -- An encoded list of text.
    state TEXT NOT NULL,
    status INTEGER,
    reason TEXT,
    started_ns INTEGER NOT NULL,
    ended_ns INTEGER,
    parent TEXT NOT NULL);  -- Of a detached actor's job; otherwise empty.
  CREATE TABLE output (
    position INTEGER PRIMARY KEY,
    job TEXT NOT NULL REFERENCES jobs (name) ON DELETE CASCADE,
    stream INTEGER NOT NULL,
    bytes BLOB NOT NULL);
  CREATE INDEX output_by_job ON output (job, position);
  CREATE TABLE records (
    position INTEGER PRIMARY KEY,
    job TEXT NOT NULL REFERENCES jobs (name) ON DELETE CASCADE,
    key TEXT NOT NULL,
    bytes BLOB,
    UNIQUE (job, key));
)";

constexpr std::size_t page_bytes = std::size_t{1} << 20;

std::vector<job_info> jobs_in(query rows) {
  std::vector<job_info> jobs;
  while (rows.next()) {
    jobs.push_back({.name = rows.text(1),
                    .arguments = decode<std::vector<std::string>>({.bytes = rows.bytes(2)}),
                    .state = rows.text(3),
                    .status = std::optional<int>{rows.integer(4)},
                    .reason = rows.text(5),
                    .started_ns = *rows.integer(6),
                    .ended_ns = rows.integer(7)});
  }
  return jobs;
}

}  // namespace

job_history::job_history(const std::filesystem::path& path) : database_{path, format_version, schema} {
  database_.execute(
      "UPDATE jobs SET state = 'failed', status = 1, reason = 'was running when the cluster stopped' "
      "WHERE state = 'running'");
}

void job_history::add(const std::string& name, const std::vector<std::string>& arguments,
                      const std::string& parent) {
  database_.execute(
      "INSERT INTO jobs (name, arguments, state, started_ns, parent) VALUES (?, ?, 'running', ?, ?)", name,
      pack(arguments).bytes, wall_clock_ns(), parent);
}

void job_history::finish(const job_info& job) {
  database_.execute("UPDATE jobs SET state = ?, status = ?, reason = ?, ended_ns = ? WHERE name = ?",
                    job.state, job.status, job.reason, wall_clock_ns(), job.name);
}

job_info job_history::find(const std::string& job) {
  const std::vector<job_info> matches = jobs_in(
      job == "last"
          ? database_.select("SELECT * FROM jobs WHERE parent = '' ORDER BY number DESC LIMIT 1")
          : database_.select("SELECT * FROM jobs WHERE name >= ?1 AND name < ?1 || 'z' LIMIT 2", job));
  if (matches.size() == 1 && !job.empty()) return matches.front();
  if (job == "last") throw input_error{"this cluster has run no job yet"};
  if (matches.size() < 2) throw input_error{fmt::format("there is no job '{}': see `troupe list jobs`", job)};
  throw input_error{fmt::format("'{}' fits several jobs, such as {} and {}: give more of the id", job,
                                matches[0].name, matches[1].name)};
}

std::vector<job_info> job_history::all() {
  return jobs_in(database_.select("SELECT * FROM jobs ORDER BY number"));
}

void job_history::append_output(const std::string& name, int stream, const buffer& bytes) {
  database_.execute("INSERT INTO output (job, stream, bytes) VALUES (?, ?, ?)", name, stream, bytes);
}

output_page job_history::read_output(const std::string& job, std::int64_t position) {
  output_page page{.job = find(job), .position = position};
  query rows = database_.select(
      "SELECT position, stream, bytes FROM output WHERE job = ? AND position > ? ORDER BY position",
      page.job.name, position);
  for (std::size_t bytes = 0; bytes < page_bytes && rows.next(); bytes += page.pieces.back().bytes.size()) {
    page.position = *rows.integer(0);
    page.pieces.push_back({static_cast<int>(*rows.integer(1)), rows.bytes(2)});
  }
  return page;
}

void job_history::set_record(const std::string& name, const record_made& record) {
  database_.execute(
      "INSERT INTO records (job, key, bytes) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET bytes = "
      "excluded.bytes",
      name, record.key, record.bytes);
}

std::vector<job_record> job_history::records(const std::string& job) {
  std::vector<job_record> found;
  query rows =
      database_.select("SELECT key, bytes FROM records WHERE job = ? ORDER BY position", find(job).name);
  while (rows.next()) found.push_back({rows.text(0), rows.bytes(1)});
  return found;
}

}  // namespace troupe::detail
