#pragma once

namespace troupe::detail {

inline constexpr int schema_version = 2;

// A new database is made as version 1, and then migrated like any other.
// A BLOB marked with a struct's name holds that struct, encoded. Some stored names predate the code's.
inline constexpr const char* schema_of_version_1 = R"(
  CREATE TABLE members (
    position INTEGER PRIMARY KEY,
    node INTEGER NOT NULL UNIQUE,
    description BLOB NOT NULL,  -- member
    seat INTEGER NOT NULL,
    is_known_to_all INTEGER NOT NULL,
    last_report INTEGER NOT NULL DEFAULT 0);

  CREATE TABLE jobs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    arguments BLOB NOT NULL,  -- A list of text.
    state TEXT NOT NULL,
    status INTEGER,
    reason TEXT,
    started_ns INTEGER NOT NULL,
    ended_ns INTEGER,
    parent TEXT NOT NULL,  -- Of a job that no user started; otherwise empty.
    owner TEXT NOT NULL,
    node INTEGER NOT NULL,
    progress BLOB,  -- job_progress, while it runs.
    output_bytes INTEGER NOT NULL DEFAULT 0,
    dropped_bytes INTEGER NOT NULL DEFAULT 0,
    record_bytes INTEGER NOT NULL DEFAULT 0,
    event_bytes INTEGER NOT NULL DEFAULT 0);
  CREATE TABLE output (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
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

  CREATE TABLE functions (
    job TEXT NOT NULL REFERENCES jobs (name) ON DELETE CASCADE,
    kind INTEGER NOT NULL,
    name TEXT NOT NULL,
    submitted INTEGER NOT NULL,
    succeeded INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    cancelled INTEGER NOT NULL,
    retries INTEGER NOT NULL,
    run_ns INTEGER NOT NULL,
    UNIQUE (job, kind, name));
  CREATE TABLE failures (
    position INTEGER PRIMARY KEY,
    job TEXT NOT NULL REFERENCES jobs (name) ON DELETE CASCADE,
    failure BLOB NOT NULL);  -- call_failure
  CREATE INDEX failures_by_job ON failures (job, position);
  CREATE TABLE events (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    job TEXT NOT NULL REFERENCES jobs (name) ON DELETE CASCADE,
    count INTEGER NOT NULL,
    batch BLOB NOT NULL);  -- event_list, from version 2.
  CREATE INDEX events_by_job ON events (job, position, count);

  CREATE TABLE names (
    name_space TEXT NOT NULL,
    name TEXT NOT NULL,
    holder BLOB NOT NULL,  -- name_holder
    PRIMARY KEY (name_space, name));
  CREATE TABLE wills (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    terms BLOB NOT NULL,  -- recovery_spec
    blueprint BLOB NOT NULL);

  CREATE TABLE credentials (
    serial INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    issued_ns INTEGER NOT NULL,
    is_revoked INTEGER NOT NULL DEFAULT 0);
)";

/// `groups` takes the place of `functions`.
inline constexpr const char* additions_of_version_2 = R"(
  ALTER TABLE jobs ADD COLUMN milli_cpus INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN max_milli_cpus INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN group_count INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN restarts INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN max_restarts INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE failures ADD COLUMN group_id INTEGER NOT NULL DEFAULT 0;
  CREATE INDEX failures_by_group ON failures (job, group_id);

  CREATE TABLE states (
    name_space TEXT NOT NULL,
    name TEXT NOT NULL,
    class TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    state BLOB,  -- Of a detached durable actor, as an encoded value.
    replies BLOB,  -- A list of kept_reply.
    PRIMARY KEY (name_space, name));
  CREATE TABLE entries (
    key TEXT PRIMARY KEY,
    revision INTEGER NOT NULL,
    content BLOB);
  CREATE TABLE state_holders (
    id TEXT PRIMARY KEY,  -- An actor that has had the state.
    name_space TEXT NOT NULL,
    name TEXT NOT NULL);
  CREATE TABLE groups (
    position INTEGER PRIMARY KEY,
    job TEXT NOT NULL REFERENCES jobs (name) ON DELETE CASCADE,
    id INTEGER NOT NULL,
    totals BLOB NOT NULL,  -- group_totals
    UNIQUE (job, id));
  CREATE TABLE running (
    job TEXT NOT NULL REFERENCES jobs (name) ON DELETE CASCADE,
    node INTEGER NOT NULL,
    worker INTEGER NOT NULL,
    calls BLOB NOT NULL,  -- A list of call_event.
    PRIMARY KEY (job, node, worker));
)";

}  // namespace troupe::detail
