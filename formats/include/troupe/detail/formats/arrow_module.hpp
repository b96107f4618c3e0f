// What Apache Arrow does for troupe. It lies in a shared library that is loaded at first use, so programs see
// no header of Arrow's, and those without tables do not pay for it. Everything throws `input_error`.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "troupe/detail/formats/array.hpp"

namespace troupe::detail::formats {

/// Marks a dictionary used only to speed up plain values. It never leaves the task that read it.
inline constexpr std::int64_t packed_flag = 1 << 16;

class column_kernels {
public:
  /// `positions` are `uint32`. A null among them gives a null.
  virtual array take(const array& column, const array& positions) const = 0;
  /// All have one type.
  virtual array concatenate(std::span<const array> parts) const = 0;
  virtual array nulls(const array& type, std::int64_t rows) const = 0;
  /// The narrowest type that holds both, if there is one.
  virtual std::optional<array> common_type(const array& a, const array& b) const = 0;
  /// Casts to the type of `like` if no value changes. A dictionary keeps `like`'s entries first.
  virtual array cast(const array& column, const array& like) const = 0;
  /// Decodes dictionaries, views and run-end encoding. Other types are unchanged.
  virtual array decoded(const array& column) const = 0;
  /// NaN equals NaN.
  virtual bool equal(const array& a, const array& b) const = 0;

protected:
  ~column_kernels() = default;
};

/// One step of an expression in postfix order.
struct term {
  enum class kind : std::uint8_t { column, literal, call };

  kind what = kind::column;
  std::string name{};  ///< Of the column or the function.
  int arguments = 0;
  array constant = typed("n");  ///< A literal, or a function's set of values, type or pattern.
};

enum class reduction : std::uint8_t { count, sum, min, max, mean, stddev };

struct row_groups {
  array ids;  ///< `uint32`, for each row.
  std::int64_t count = 0;
};

class key_index {
public:
  virtual ~key_index() = default;

  virtual const row_groups& groups() const = 0;
  /// The group of each row, or null. `keys` have the types that it was built with.
  virtual array find(const table& keys) = 0;
};

/// Keys are of any type that has an order. NaN is one key, and so is null.
class relational_kernels {
public:
  /// The sorted row indices, as `uint32`. The sort is stable, and NaN and then nulls come last.
  virtual array sort_order(const table& keys, const std::vector<bool>& is_descending) const = 0;
  virtual row_groups group(const table& keys) const = 0;
  /// Each group's partial state, for `merge`.
  virtual array reduce(reduction what, const array& values, const row_groups& groups) const = 0;
  /// Combines each group's partial states into its result.
  virtual array merge(reduction what, const array& parts, const row_groups& groups) const = 0;
  virtual std::unique_ptr<key_index> index(const table& keys) const = 0;
  /// Equal for equal keys, even if one type is wider than the other.
  virtual std::vector<std::uint64_t> hashes(const table& keys) const = 0;
  virtual array evaluate(std::span<const term> expression, const table& columns, std::int64_t rows) const = 0;

protected:
  ~relational_kernels() = default;
};

/// Fills the front of the span, and returns the number of bytes. 0 means the end.
using byte_source = std::function<std::size_t(std::span<char>)>;
using byte_sink = std::function<void(std::string_view)>;

struct file_entry {
  std::string path{};
  std::uint64_t size = 0;
};

enum class entry_kind : std::uint8_t { absent, file, folder };

struct opened_url {
  byte_source read;
  std::function<void(std::uint64_t)> skip;
};

/// A path is absolute, or a URL. A codec is `gzip`, `bz2`, `zstd`, `lz4` or `brotli`.
class file_systems {
public:
  virtual entry_kind kind_at(const std::string& path) const = 0;
  /// The file itself, or all that lie below the folder.
  virtual std::vector<file_entry> list(const std::string& path) const = 0;
  virtual opened_url open(const std::string& path) const = 0;
  /// In an object store, the file appears whole or not at all.
  virtual void write(const std::string& path, const byte_source& bytes) const = 0;
  /// Creates the parent folders of `to`.
  virtual void move(const std::string& from, const std::string& to) const = 0;
  /// A file, or a folder with all in it. It may be absent.
  virtual void remove(const std::string& path) const = 0;
  virtual byte_source unpacked(byte_source packed, std::string_view codec) const = 0;
  virtual buffer packed(std::string_view bytes, std::string_view codec) const = 0;

protected:
  ~file_systems() = default;
};

enum class columnar : std::uint8_t { parquet, ipc };

/// A Parquet or Arrow file. Its parts are row groups or record batches.
class columnar_file {
public:
  virtual ~columnar_file() = default;

  virtual table types() = 0;
  /// What the file says under that key, or else nothing.
  virtual std::string metadata(const std::string& key) = 0;
  /// The rows of each part, or -1 where only reading can tell.
  virtual std::vector<std::int64_t> parts() = 0;
  /// Two rows, the minimum and the maximum, for each of `columns` that has statistics.
  virtual table bounds(int part, const std::vector<std::string>& columns) = 0;
  /// If it `may_pack`, text that is stored as a dictionary stays one, with the `packed_flag`.
  virtual table read(int part, const std::vector<std::string>& columns, bool may_pack) = 0;
};

struct columnar_style {
  columnar kind = columnar::parquet;
  std::string compression{};  ///< Empty for the format's usual one.
  std::optional<int> compression_level{};
  std::int64_t row_group_rows = 1 << 20;
};

class columnar_writer {
public:
  virtual ~columnar_writer() = default;

  virtual void write(const table& columns) = 0;
  virtual void close() = 0;
};

class table_formats {
public:
  virtual std::unique_ptr<columnar_file> open(const std::string& path, columnar kind) const = 0;
  /// The types are those of `first`, which is not written.
  virtual std::unique_ptr<columnar_writer> writer(const table& first, const columnar_style& style,
                                                  byte_sink out) const = 0;
  /// Rows with commas and no header. An empty cell without quotes is null.
  virtual table parse_csv(std::string_view text, const table& types) const = 0;
  /// An object on each line. Keys that `types` lacks are left out.
  virtual table parse_json(std::string_view text, const table& types) const = 0;
  /// Numbers, decimals and times as text. A time with a zone is given in UTC.
  virtual array as_text(const array& column) const = 0;

protected:
  ~table_formats() = default;
};

struct arrow_module {
  const column_kernels& columns;
  const relational_kernels& relations;
  const file_systems& files;
  const table_formats& tables;
};

/// Loads it the first time. Throws `error` if it is not installed.
const arrow_module& use_arrow();

/// The folder of the module and Arrow's libraries, or empty. A node passes it to its child processes.
std::filesystem::path arrow_folder();
inline constexpr const char* arrow_folder_variable = "TROUPE_NODE_LIBRARIES";

}  // namespace troupe::detail::formats
