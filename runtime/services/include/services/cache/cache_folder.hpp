#pragma once

#include <filesystem>

#include "base/system.hpp"
#include "protocol/messages/cache.hpp"

namespace troupe::detail {

/// Cached results on disk: a folder for each function, and a file for each key. Files appear whole and are
/// checked when read, so several processes may share the folder. Failures to write are thrown as `error`.
class cache_folder {
public:
  struct header {
    cache_key key{};
    std::string target{};  ///< For an alias, the name of the file that has the result.
    std::uint64_t size = 0;
    std::uint64_t checksum = 0;
    std::int64_t duration_ns = 0;
  };

  struct entry {
    header about;
    descriptor file;  ///< Positioned at the result.
    std::filesystem::path path;
  };

  /// In this user's home, with the limit that `TROUPE_CACHE_BYTES` gives.
  cache_folder();
  cache_folder(std::filesystem::path folder, std::uint64_t bytes_max);

  /// Follows an alias. A damaged file is removed, and sets `is_damaged`.
  std::optional<entry> find(const cache_key& key, bool& is_damaged) const;
  /// Returns false, and removes the entry, if its result is damaged.
  bool read(const entry& found, std::span<std::byte> into) const;
  void write(const cache_key& key, std::span<const std::byte> result, std::int64_t duration_ns);
  void add_alias(const cache_key& alias, const cache_key& key);
  /// The keys of some results of the same function.
  std::vector<cache_key> keys_like(const cache_key& key) const;

  /// Excludes other processes until it is destroyed. Null if one of them has the key.
  std::shared_ptr<void> try_lock(const cache_key& key) const;

  std::vector<cached_function> list() const;
  /// An empty `function` means all but the files of environments. Returns what was dropped.
  std::vector<cached_function> clear(const std::string& function);

  std::filesystem::path path_of(const cache_key& key) const;

private:
  void write_file(const header& about, std::span<const std::byte> result);
  void make_room(std::uint64_t bytes);
  std::vector<cached_function> summarise(function_ref<bool(const entry&)> is_counted) const;

  std::filesystem::path folder_;
  std::uint64_t bytes_max_;
  /// What may be written before the folder is measured again.
  std::uint64_t allowance_ = 0;
};

}  // namespace troupe::detail
