#include "head/database.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sqlite3.h>

#include "base/format_version.hpp"
#include "base/system.hpp"
#include "head/schema.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

/// Each service of the head has a connection, and they write in turn.
constexpr int busy_ms_max = 10'000;

[[noreturn]] void throw_damaged(const std::string& file, std::string_view sign) {
  throw error{fmt::format(
      "the head's database {} is damaged ({}), and has been left as it is. Put a copy in its place, or move "
      "it "
      "away with its -wal and -shm files to start without the history, the names, what was detached and the "
      "revocations. sqlite3's `.recover` may salvage some of it",
      file, sign)};
}

[[noreturn]] void throw_sqlite_error(sqlite3* connection) {
  const char* const file = sqlite3_db_filename(connection, "main");
  const int code = sqlite3_errcode(connection);
  if (file && (code == SQLITE_CORRUPT || code == SQLITE_NOTADB))
    throw_damaged(file, sqlite3_errmsg(connection));
  throw error{fmt::format("the head's database {} failed: {}", file ? file : "", sqlite3_errmsg(connection))};
}

}  // namespace

query::query(sqlite3* connection, const char* sql)
    : connection_{connection}, statement_{nullptr, sqlite3_finalize} {
  sqlite3_stmt* prepared = nullptr;
  check(sqlite3_prepare_v2(connection, sql, -1, &prepared, nullptr));
  statement_.reset(prepared);
}

void query::check(int status) const {
  if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE) throw_sqlite_error(connection_);
}

void query::bind(int position, std::int64_t number) {
  check(sqlite3_bind_int64(statement_.get(), position, number));
}

void query::bind(int position, std::string_view text) {
  check(sqlite3_bind_text64(statement_.get(), position, text.data(), text.size(), SQLITE_TRANSIENT,
                            SQLITE_UTF8));
}

void query::bind(int position, const buffer& bytes) {
  check(sqlite3_bind_blob64(statement_.get(), position, bytes.data(), bytes.size(), SQLITE_TRANSIENT));
}

bool query::next() {
  const int status = sqlite3_step(statement_.get());
  check(status);
  return status == SQLITE_ROW;
}

std::optional<std::int64_t> query::integer(int column) const {
  if (sqlite3_column_type(statement_.get(), column) == SQLITE_NULL) return std::nullopt;
  return sqlite3_column_int64(statement_.get(), column);
}

std::string query::text(int column) const {
  return std::string{bytes(column).text()};
}

buffer query::bytes(int column) const {
  const auto* const start = static_cast<const std::byte*>(sqlite3_column_blob(statement_.get(), column));
  return buffer::copy_of({start, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))});
}

void database::check_or_create(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  if (!fs::exists(path)) {
    // The file is renamed into place only when complete, so a killed head never leaves an empty database.
    const std::string draft = path.string() + ".part";
    for (const std::string& stale :
         {draft, draft + "-journal", path.string() + "-wal", path.string() + "-shm"})
      fs::remove(stale);
    open_file(draft, O_WRONLY | O_CREAT);  // Creates the file readable only by its owner.
    database{draft}.run_script(fmt::format("BEGIN; {} PRAGMA user_version = 1; COMMIT", schema_of_version_1));
    fs::rename(draft, path);
  }
  // SQLite would take an empty file for a new database, and delete its log.
  if (fs::file_size(path) == 0) throw_damaged(path, "it is empty");

  database stored{path};
  const auto first_of = [&](const char* sql) {
    query row = stored.select(sql);
    row.next();
    return row.text(0);
  };
  const std::int64_t version = std::stoll(first_of("PRAGMA user_version"));
  refuse_if_newer(path, version, schema_version);
  if (version <= 0) throw_damaged(path, "it has no format version");
  if (first_of("PRAGMA quick_check(1)") != "ok") throw_damaged(path, "it fails SQLite's quick_check");
  stored.run_script("PRAGMA journal_mode = WAL");
  stored.migrate();
}

database::database(const std::filesystem::path& path) : connection_{nullptr, sqlite3_close} {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READWRITE, nullptr);
  connection_.reset(opened);
  if (status != SQLITE_OK)
    throw error{fmt::format("cannot open {}: {}", path.string(), sqlite3_errstr(status))};

  sqlite3_busy_timeout(opened, busy_ms_max);
  run_script("PRAGMA journal_size_limit = 16777216; PRAGMA foreign_keys = ON;");
}

void database::transact(durability kept, function_ref<void()> change) {
  run_script(kept == durability::lasting ? "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"
                                         : "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE");
  try {
    change();
    run_script("COMMIT");
  } catch (...) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void database::run_script(const std::string& sql) {
  if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    throw_sqlite_error(connection_.get());
  }
}

}  // namespace troupe::detail
