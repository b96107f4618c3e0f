#include "services/cache/cache_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "base/machine/home.hpp"

namespace troupe::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t format_version = 1;
constexpr std::array<char, 8> magic{'t', 'r', 'o', 'u', 'p', 'e', 'C', '\n'};
constexpr std::uint64_t default_bytes_max = std::uint64_t{10} << 30;
constexpr std::uint64_t block_bytes = 4096;
constexpr std::size_t keys_compared_max = 256;

/// A file begins with this. The encoded header follows, and then the result.
struct preamble {
  std::array<char, 8> magic;
  std::uint32_t version;
  std::uint32_t header_size;
  std::uint64_t header_checksum;
};

std::uint64_t checksum_of(std::span<const std::byte> bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

std::string name_for(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

bool read_all(const descriptor& file, std::span<std::byte> into) {
  for (ssize_t count = 0; !into.empty(); into = into.subspan(count)) {
    count = ::read(file.get(), into.data(), into.size());
    if (count <= 0) return false;
  }
  return true;
}

std::optional<cache_folder::entry> open_entry(const fs::path& path, bool& is_damaged) {
  descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) return std::nullopt;
  const auto file_size = static_cast<std::uint64_t>(status.st_size);
  preamble start{};
  if (read_all(file, std::as_writable_bytes(std::span{&start, 1})) && start.magic == magic) {
    if (start.version > format_version) return std::nullopt;
    buffer encoded = buffer::allocate(std::min<std::uint64_t>(start.header_size, file_size));
    if (read_all(file, encoded.writable()) && checksum_of(encoded.span()) == start.header_checksum) {
      auto about = decode<cache_folder::header>({.bytes = encoded});
      if (file_size == sizeof start + encoded.size() + about.size)
        return {{std::move(about), std::move(file), path}};
    }
  }
  is_damaged = true;
  unlink(path.c_str());
  return std::nullopt;
}

/// Other processes may remove files meanwhile, so errors only end the listing of a folder.
void for_each_in(const fs::path& folder, function_ref<bool(const fs::path&)> visit) {
  std::error_code ended;
  for (fs::directory_iterator each{folder, ended}; each != fs::directory_iterator{} && visit(each->path());
       each.increment(ended)) {
  }
}

void for_each_file(const fs::path& cache, function_ref<void(const fs::path&)> visit) {
  for_each_in(cache, [&](const fs::path& folder) {
    return for_each_in(folder, [&](const fs::path& file) { return visit(file), true; }), true;
  });
}

struct stored_file {
  bool goes_last = false;
  std::pair<time_t, long> used;
  fs::path path;
  std::uint64_t bytes = 0;

  friend auto operator<=>(const stored_file&, const stored_file&) = default;
};

/// By their last use, except that the latest files of environments go last, up to `spared_bytes`.
std::vector<stored_file> in_order_of_eviction(const fs::path& cache, std::uint64_t spared_bytes) {
  std::vector<stored_file> files;
  for_each_file(cache, [&](const fs::path& file) {
    struct stat status {};
    if (file.extension() == ".lock" || stat(file.c_str(), &status) != 0) return;
    files.push_back({false,
                     {status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                     file,
                     round_up(status.st_size, block_bytes)});
  });
  std::ranges::sort(files, std::greater{});
  const fs::path environments = cache / name_for(environment_files);
  for (stored_file& each : files) {
    each.goes_last = each.bytes <= spared_bytes && each.path.parent_path() == environments;
    if (each.goes_last) spared_bytes -= each.bytes;
  }
  std::ranges::sort(files);
  return files;
}

void create_folder(const fs::path& folder) {
  std::error_code problem;
  fs::create_directories(folder, problem);
  if (problem) throw error{fmt::format("could not create {}: {}", folder.string(), problem.message())};
}

std::uint64_t limit_in_environment() {
  const std::string text = environment_variable("TROUPE_CACHE_BYTES");
  std::uint64_t bytes = default_bytes_max;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), bytes);
  if (!text.empty() && (problem != std::errc{} || end != text.data() + text.size()))
    throw input_error{fmt::format("TROUPE_CACHE_BYTES must be a number of bytes, not '{}'", text)};
  return bytes;
}

}  // namespace

cache_folder::cache_folder() : cache_folder{home{}.cache(), limit_in_environment()} {}

cache_folder::cache_folder(fs::path folder, std::uint64_t bytes_max)
    : folder_{std::move(folder)}, bytes_max_{bytes_max} {}

// The names are hashes of plain text, so that they stay the same if `cache_key` gains a field.
fs::path cache_folder::path_of(const cache_key& key) const {
  return folder_ / name_for(key.function) /
         name_for(fmt::format("{}\n{}\n{}", key.type, fmt::join(key.arguments, ","), key.version));
}

std::optional<cache_folder::entry> cache_folder::find(const cache_key& key, bool& is_damaged) const {
  std::optional<entry> found = open_entry(path_of(key), is_damaged);
  if (!found || found->about.key != key) return std::nullopt;
  futimens(found->file.get(), nullptr);
  if (found->about.target.empty()) return found;
  found = open_entry(found->path.parent_path() / found->about.target, is_damaged);
  if (found) futimens(found->file.get(), nullptr);
  return found;
}

bool cache_folder::read(const entry& found, std::span<std::byte> into) const {
  if (read_all(found.file, into) && checksum_of(into) == found.about.checksum) return true;
  unlink(found.path.c_str());
  return false;
}

void cache_folder::write(const cache_key& key, std::span<const std::byte> result, std::int64_t duration_ns) {
  write_file({key, {}, result.size(), checksum_of(result), duration_ns}, result);
}

void cache_folder::add_alias(const cache_key& alias, const cache_key& key) {
  if (alias != key) write_file({alias, path_of(key).filename()}, {});
}

void cache_folder::write_file(const header& about, std::span<const std::byte> result) {
  const buffer encoded = encode(about, large_values::on_heap).bytes;
  const preamble start{magic, format_version, static_cast<std::uint32_t>(encoded.size()),
                       checksum_of(encoded.span())};
  make_room(round_up(sizeof start + encoded.size() + result.size(), block_bytes));
  const fs::path path = path_of(about.key);
  const fs::path draft = fmt::format("{}.{}.part", path.string(), getpid());
  try {
    create_folder(path.parent_path());
    const descriptor file = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC);
    for (const auto bytes : {std::as_bytes(std::span{&start, 1}).subspan(0), encoded.span(), result})
      write_all(file, bytes, "write to " + folder_.string());
    checked(rename(draft.c_str(), path.c_str()), "write to " + folder_.string());
  } catch (const error&) {
    unlink(draft.c_str());
    throw;
  }
}

// Measuring reads every folder, so it frees a tenth of the limit at a time.
void cache_folder::make_room(std::uint64_t bytes) {
  if (bytes > bytes_max_) {
    throw error{fmt::format("it takes {}, and TROUPE_CACHE_BYTES limits the cache to {}", format_bytes(bytes),
                            format_bytes(bytes_max_))};
  }
  if (bytes > allowance_) {
    const std::vector<stored_file> files = in_order_of_eviction(folder_, bytes_max_ / 2);
    std::uint64_t used = 0;
    for (const stored_file& each : files) used += each.bytes;
    allowance_ = std::max(bytes, bytes_max_ / 10);
    for (auto next = files.begin(); used + allowance_ > bytes_max_; used -= next++->bytes)
      unlink(next->path.c_str());
  }
  allowance_ -= bytes;
}

std::vector<cache_key> cache_folder::keys_like(const cache_key& key) const {
  std::vector<cache_key> keys;
  for_each_in(path_of(key).parent_path(), [&](const fs::path& file) {
    bool is_damaged = false;
    if (auto found = file.has_extension() ? std::nullopt : open_entry(file, is_damaged))
      keys.push_back(std::move(found->about.key));
    return keys.size() < keys_compared_max;
  });
  return keys;
}

std::shared_ptr<void> cache_folder::try_lock(const cache_key& key) const {
  const fs::path path = path_of(key).concat(".lock");
  create_folder(path.parent_path());
  const auto file = std::make_shared<descriptor>(open_file(path, O_RDWR | O_CREAT));
  struct stat status {};
  // A holder removes the file as it lets go, so a lock on a file without a name excludes nobody.
  if (flock(file->get(), LOCK_EX | LOCK_NB) != 0 || fstat(file->get(), &status) != 0 || status.st_nlink == 0)
    return nullptr;
  return {file.get(), [file, path](void*) { unlink(path.c_str()); }};
}

std::vector<cached_function> cache_folder::summarise(function_ref<bool(const entry&)> is_counted) const {
  std::map<std::pair<std::string, std::string>, cached_function> totals;
  for_each_file(folder_, [&](const fs::path& file) {
    bool is_damaged = false;
    const std::optional<entry> found = file.has_extension() ? std::nullopt : open_entry(file, is_damaged);
    if (!found || !is_counted(*found) || !found->about.target.empty()) return;
    const cache_key& key = found->about.key;
    cached_function& total =
        totals.try_emplace({key.function, key.version}, cached_function{key.function, key.version})
            .first->second;
    struct stat status {};
    fstat(found->file.get(), &status);
    ++total.results;
    total.bytes += found->about.size;
    total.duration_ns += found->about.duration_ns;
    total.used_ns = std::max(total.used_ns, std::int64_t{status.st_mtime} * 1'000'000'000);
  });
  std::vector<cached_function> all;
  all.reserve(totals.size());
  for (auto& [name, total] : totals) all.push_back(std::move(total));
  return all;
}

std::vector<cached_function> cache_folder::list() const {
  return summarise([](const entry&) { return true; });
}

std::vector<cached_function> cache_folder::clear(const std::string& function) {
  return summarise([&](const entry& each) {
    const std::string& own = each.about.key.function;
    return (function.empty() ? own != environment_files : own == function) && unlink(each.path.c_str()) == 0;
  });
}

}  // namespace troupe::detail
