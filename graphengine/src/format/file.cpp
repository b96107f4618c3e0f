#include "format/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "format/layout.hpp"
#include "troupe/detail/buffer.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

constexpr std::size_t alignment = 64;
constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;
/// Writes are whole huge pages, so that the kernel can cache and map the file in huge pages.
constexpr std::size_t write_bytes = huge_page_bytes;
constexpr std::array<char, 8> graph_magic{'t', 'r', 'o', 'u', 'p', 'e', '-', 'g'};

struct preamble {
  std::array<char, 8> magic = graph_magic;
  std::uint64_t version = format_version;
  std::uint64_t file_size = 0;
  std::uint64_t arrays_end = 0;
  std::array<std::uint64_t, 3> reserved{};
  std::uint64_t checksum = 0;  ///< Covers the fields above and all that follows the arrays.
};
static_assert(sizeof(preamble) == alignment);

std::uint64_t checksum_of(const preamble& front, std::span<const std::byte> tail) {
  return XXH3_64bits_withSeed(&front, offsetof(preamble, checksum), XXH3_64bits(tail.data(), tail.size()));
}

/// `rest` begins with the chunk, which lies at `offset` in its file.
std::uint64_t checksum_of_chunk(std::span<const std::byte> rest, std::uint64_t offset) {
  const auto chunk =
      rest.first(std::min(rest.size(), chunk_bytes)).subspan(offset == 0 ? sizeof(preamble) : 0);
  return XXH3_64bits(chunk.data(), chunk.size());
}

}  // namespace

void throw_errno(const std::filesystem::path& path) {
  throw input_error{fmt::format("{}: {}", path.string(), std::generic_category().message(errno))};
}

detail::descriptor open_path(const std::filesystem::path& path, int flags) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  detail::descriptor file{::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666)};
  if (!file) throw_errno(path);
  return file;
}

void write_at(const detail::descriptor& file, std::uint64_t offset, std::span<const std::byte> bytes,
              const std::filesystem::path& path) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        ::pwrite(file.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) throw_errno(path);
    done += std::max<ssize_t>(count, 0);
  }
}

void sync_to_disk(const std::filesystem::path& path) {
  // Some file systems cannot sync a folder.
  if (::fsync(open_path(path, O_RDONLY).get()) != 0 && errno != EINVAL) throw_errno(path);
}

bool is_graph_file(const std::filesystem::path& path) {
  std::array<char, 8> magic{};
  return is_regular_file(path) && std::ifstream{path}.read(magic.data(), magic.size()) &&
         magic == graph_magic;
}

file_writer::file_writer(std::filesystem::path path)
    : path_{std::move(path)},
      file_{open_path(path_, O_WRONLY | O_CREAT | O_TRUNC)},
      pending_(sizeof(preamble)) {}

section file_writer::append_bytes(std::span<const std::byte> bytes) {
  const section where{.offset = written_ + pending_.size(), .size = bytes.size()};
  while (!bytes.empty()) {
    const auto part = bytes.first(std::min(bytes.size(), write_bytes - pending_.size()));
    pending_.insert(pending_.end(), part.begin(), part.end());
    bytes = bytes.subspan(part.size());
    if (pending_.size() == write_bytes) flush();
  }
  pending_.resize(detail::round_up(pending_.size(), alignment));
  return where;
}

void file_writer::flush() {
  for (std::size_t at = 0; at < pending_.size(); at += chunk_bytes)
    checksums_.push_back(checksum_of_chunk(std::span{pending_}.subspan(at), written_ + at));
  write_at(file_, written_, pending_, path_);
  written_ += pending_.size();
  pending_.clear();
}

fingerprint file_writer::finish(std::span<const std::byte> header) {
  flush();
  const auto table = std::as_bytes(std::span{checksums_});
  std::vector<std::byte> tail{table.begin(), table.end()};
  tail.insert(tail.end(), header.begin(), header.end());
  preamble front{.file_size = written_ + tail.size(), .arrays_end = written_};
  front.checksum = checksum_of(front, tail);
  write_at(file_, written_, tail, path_);
  write_at(file_, 0, std::as_bytes(std::span{&front, 1}), path_);
  return {front.file_size, front.checksum};
}

mapped_file::mapped_file(const file_place& place) : path_{place.path} {
  map(place);
  preamble front;
  std::memcpy(&front, bytes_.get(), sizeof front);
  if (front.magic != graph_magic) refuse("this is not a file of a troupe graph");
  if (front.version > format_version) {
    refuse(fmt::format("the file has format version {}, but this troupe reads up to version {}",
                       front.version, format_version));
  }
  if (identity_.size != front.file_size) {
    refuse(fmt::format("the file is {}: it has {} bytes instead of {}",
                       identity_.size < front.file_size ? "truncated" : "corrupted", identity_.size,
                       front.file_size));
  }
  arrays_end_ = std::min(front.arrays_end, front.file_size);
  const std::size_t chunks = detail::round_up(arrays_end_, chunk_bytes) / chunk_bytes;
  const auto tail = bytes().subspan(arrays_end_);
  identity_.checksum = checksum_of(front, tail);
  if (identity_.checksum != front.checksum || tail.size() < chunks * sizeof(std::uint64_t))
    refuse("the file is corrupted: its header fails its checksum");
  header_ = tail.subspan(chunks * sizeof(std::uint64_t));
  is_checked_ = std::vector<std::atomic<bool>>(chunks);
}

void mapped_file::map(const file_place& place) {
  const detail::descriptor file = open_path(place.copy ? place.copy->within : path_, O_RDONLY);
  struct stat facts {};
  if (::fstat(file.get(), &facts) != 0) throw_errno(path_);
  const auto whole = static_cast<std::uint64_t>(facts.st_size);
  const auto [offset, size] = place.copy ? place.copy->part : section{0, whole};
  if (size < sizeof(preamble) || offset + size > whole)
    refuse(fmt::format("the file is truncated: it has only {} bytes", whole));
  void* start = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, file.get(), static_cast<off_t>(offset));
  if (start == MAP_FAILED) throw_errno(path_);
  bytes_.reset(static_cast<std::byte*>(start),
               [length = size](std::byte* mapping) { ::munmap(mapping, length); });
  identity_.size = size;
}

const std::byte* mapped_file::start_of(const section& array) const {
  if (array.offset % alignment != 0 || array.offset > arrays_end_ || array.size > arrays_end_ - array.offset)
    refuse("the file is corrupted: an array is out of place");
  return bytes_.get() + array.offset;
}

void mapped_file::check_chunk(std::size_t chunk) const {
  std::uint64_t expected = 0;
  std::memcpy(&expected, bytes_.get() + arrays_end_ + chunk * sizeof expected, sizeof expected);
  const std::uint64_t offset = chunk * chunk_bytes;
  if (checksum_of_chunk(bytes().first(arrays_end_).subspan(offset), offset) != expected)
    refuse(fmt::format("the file is corrupted: the chunk at byte {} fails its checksum", offset));
  is_checked_[chunk].store(true, std::memory_order_relaxed);
  use_huge_page_if_busy(chunk);
}

// Huge pages spare scattered reads a TLB miss. Advice for the whole file would make each read of a large
// graph fetch 2 MiB from the disk, so a page qualifies only once a quarter of its chunks have been read. The
// kernel may refuse, and is asked again after each further quarter.
void mapped_file::use_huge_page_if_busy(std::size_t chunk) const {
  constexpr int madvise_collapse = 25;  // Since Linux 6.1, and not yet in every C library.
  constexpr std::size_t chunks_per_page = huge_page_bytes / chunk_bytes;
  const std::size_t first = chunk - chunk % chunks_per_page;
  if (first + chunks_per_page > is_checked_.size()) return;
  const std::size_t used =
      std::ranges::count_if(std::span{is_checked_}.subspan(first, chunks_per_page), std::identity{});
  if (used % (chunks_per_page / 4) != 0) return;
  ::madvise(const_cast<std::byte*>(bytes_.get()) + first * chunk_bytes, huge_page_bytes, madvise_collapse);
}

void mapped_file::refuse(std::string_view problem) const {
  throw input_error{fmt::format("{}: {}", path_.string(), problem)};
}

}  // namespace troupe::graph::internal
