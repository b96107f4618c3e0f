#include "format/file.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <xxhash.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <new>

#include "format/descriptor.hpp"
#include "format/layout.hpp"
#include "troupe/detail/buffer.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

constexpr std::size_t alignment = 64;
constexpr std::array<std::byte, alignment> zeros{};
constexpr std::array<char, 8> graph_magic{'t', 'r', 'o', 'u', 'p', 'e', '-', 'g'};

struct preamble {
  std::array<char, 8> magic = graph_magic;
  std::uint64_t version = format_version;
  std::uint64_t file_size = 0;
  std::uint64_t header_offset = 0;
  std::array<std::uint64_t, 3> reserved{};
  std::uint64_t checksum = 0;  ///< Of the fields above, followed by the header.
};
static_assert(sizeof(preamble) == alignment);

std::uint64_t checksum_of(std::span<const std::byte> first, std::span<const std::byte> second = {}) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state{XXH3_createState(), &XXH3_freeState};
  if (!state) throw std::bad_alloc{};
  XXH3_64bits_reset(state.get());
  for (const auto part : {first, second}) XXH3_64bits_update(state.get(), part.data(), part.size());
  return XXH3_64bits_digest(state.get());
}

std::span<const std::byte> bytes_of(const preamble& front) {
  return std::as_bytes(std::span{&front, 1});
}

std::uint64_t checksum_of(const preamble& front, std::span<const std::byte> header) {
  return checksum_of(bytes_of(front).first(offsetof(preamble, checksum)), header);
}

}  // namespace

void throw_errno(const std::filesystem::path& path) {
  throw input_error{fmt::format("{}: {}", path.string(), std::generic_category().message(errno))};
}

bool is_graph_file(const std::filesystem::path& path) {
  std::array<char, 8> magic{};
  return is_regular_file(path) && std::ifstream{path}.read(magic.data(), magic.size()) &&
         magic == graph_magic;
}

file_writer::file_writer(std::filesystem::path path) : path_{std::move(path)}, out_{path_, std::ios::binary} {
  write(bytes_of(preamble{}));
}

void file_writer::write(std::span<const std::byte> bytes) {
  if (!out_.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes))) throw_errno(path_);
  size_ += bytes.size();
}

section file_writer::append_bytes(std::span<const std::byte> bytes) {
  const auto padding = std::span{zeros}.first(detail::round_up(bytes.size(), alignment) - bytes.size());
  const section where{.offset = size_, .size = bytes.size(), .checksum = checksum_of(bytes, padding)};
  write(bytes);
  write(padding);
  return where;
}

fingerprint file_writer::finish(std::span<const std::byte> header) {
  preamble front{.file_size = size_ + header.size(), .header_offset = size_};
  front.checksum = checksum_of(front, header);
  write(header);
  out_.seekp(0);
  write(bytes_of(front));
  out_.close();
  if (!out_) throw_errno(path_);
  return {front.file_size, front.checksum};
}

mapped_file::mapped_file(std::filesystem::path path) : path_{std::move(path)} {
  map();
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
  if (front.header_offset > front.file_size || front.header_offset % alignment != 0) {
    refuse("the file is corrupted: its header is out of place");
  }
  header_ = std::span{bytes_.get(), identity_.size}.subspan(front.header_offset);
  identity_.checksum = checksum_of(front, header_);
  if (identity_.checksum != front.checksum) refuse("the file is corrupted: its header fails its checksum");
}

void mapped_file::map() {
  const descriptor file{path_};
  const auto size = static_cast<std::size_t>(file.status().st_size);
  if (size < sizeof(preamble)) refuse(fmt::format("the file is truncated: it has only {} bytes", size));
  void* start = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, file.number(), 0);
  if (start == MAP_FAILED) throw_errno(path_);
  bytes_.reset(static_cast<std::byte*>(start), [size](std::byte* mapping) { ::munmap(mapping, size); });
  identity_.size = size;
}

const std::byte* mapped_file::verified(const section& where) const {
  const std::uint64_t end = identity_.size - header_.size();
  if (where.offset % alignment != 0 || where.offset > end || where.size > end - where.offset) {
    refuse("the file is corrupted: an array is out of place");
  }
  const std::span padded{bytes_.get() + where.offset, detail::round_up(where.size, alignment)};
  if (checksum_of(padded) != where.checksum) {
    refuse(fmt::format("the file is corrupted: the array at byte {} fails its checksum", where.offset));
  }
  return padded.data();
}

void mapped_file::refuse(std::string_view problem) const {
  throw input_error{fmt::format("{}: {}", path_.string(), problem)};
}

}  // namespace troupe::graph::internal
