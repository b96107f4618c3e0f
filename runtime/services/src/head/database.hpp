#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "troupe/detail/buffer.hpp"
#include "troupe/detail/function_ref.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace troupe::detail {

/// One run of an SQL statement. Errors are thrown as `error`.
class query {
public:
  query(sqlite3* connection, const char* sql);

  void bind(int position, std::int64_t number);
  void bind(int position, std::string_view text);
  void bind(int position, const buffer& bytes);
  template <class T>
  void bind(int position, const std::optional<T>& maybe) {
    if (maybe) bind(position, *maybe);
  }

  bool next();

  std::optional<std::int64_t> integer(int column) const;
  std::string text(int column) const;
  buffer bytes(int column) const;

private:
  void check(int status) const;

  sqlite3* connection_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

/// A connection to the head's SQLite file. Values reach it only as bound parameters.
class database {
public:
  /// Call once, before opening the file. Migrates an earlier version. Throws if the file is empty, damaged or
  /// of a later version.
  static void check_or_create(const std::filesystem::path& path);

  explicit database(const std::filesystem::path& path);

  enum class durability : bool { until_power_loss, lasting };
  /// Makes all the changes or none.
  void transact(durability kept, function_ref<void()> change);

  template <class... Parameters>
  [[nodiscard]] query select(const char* sql, const Parameters&... parameters) {
    query rows{connection_.get(), sql};
    [[maybe_unused]] int position = 0;
    (rows.bind(++position, parameters), ...);
    return rows;
  }

  /// The first column of the first row, or 0 if there is none.
  template <class... Parameters>
  std::int64_t number(const char* sql, const Parameters&... parameters) {
    query rows = select(sql, parameters...);
    return rows.next() ? rows.integer(0).value_or(0) : 0;
  }

  template <class... Parameters>
  void execute(const char* sql, const Parameters&... parameters) {
    select(sql, parameters...).next();
  }

private:
  void migrate();
  void run_script(const std::string& sql);

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace troupe::detail
