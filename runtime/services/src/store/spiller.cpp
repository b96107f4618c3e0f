#include "store/spiller.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

constexpr std::uint64_t file_bytes_max = std::uint64_t{1} << 62;
constexpr std::uint64_t ticks_spared = 8;

}  // namespace

spiller::spiller(outbox& out, std::span<std::byte> arena, std::filesystem::path folder)
    : out_{out}, arena_{arena}, folder_{std::move(folder)}, allocator_{file_bytes_max} {}

void spiller::receive(const frame& in) {
  dispatch<spill_wanted, restore_wanted, spilled_chunk_wanted, spill_dropped, spiller_tick>(*this, in);
}

void spiller::open() {
  std::error_code shows_below;
  std::filesystem::create_directories(folder_, shows_below);
  // O_TMPFILE would spare the name, but NFS and some overlays lack it.
  std::string name = folder_ / "troupe-spill-XXXXXX";
  const std::string attempt = "spill to " + folder_.string();
  file_ = descriptor{checked(mkostemp(name.data(), O_CLOEXEC), attempt)};
  unlink(name.c_str());
}

// The allocator takes the start of a gap, so no freed range begins before `position` and reaches into it.
void spiller::reuse(std::uint64_t position, std::uint64_t size) {
  const std::uint64_t end = position + round_up(size, arena_allocator::page);
  recent_bytes_ += end - position;
  for (auto next = freed_.lower_bound(position); next != freed_.end() && next->first < end;) {
    if (next->second > end) freed_.emplace(end, next->second);
    next = freed_.erase(next);
  }
}

void spiller::on(endpoint from, const spill_wanted& message) {
  const std::uint64_t position = *allocator_.allocate(message.size);
  reuse(position, message.size);
  extents_.emplace(message.id, extent{position, message.size});
  try {
    if (!file_) open();
    const std::string attempt = "spill to " + folder_.string();
    checked(lseek(file_.get(), static_cast<off_t>(position), SEEK_SET), attempt);
    write_all(file_, arena_.subspan(message.offset, message.size), attempt);
    out_.send(from, spill_finished{message.id});
  } catch (const error& cause) {
    on(from, spill_dropped{message.id});
    out_.send(from, spill_finished{message.id, cause.what()});
  }
}

void spiller::read(std::span<std::byte> into, std::uint64_t position) const {
  while (!into.empty()) {
    const ssize_t count = checked(pread(file_.get(), into.data(), into.size(), static_cast<off_t>(position)),
                                  "read the spill file");
    if (count == 0) throw error{"the spill file has been cut short"};
    into = into.subspan(static_cast<std::size_t>(count));
    position += static_cast<std::uint64_t>(count);
  }
}

void spiller::on(endpoint from, const restore_wanted& message) {
  const auto [position, size] = extents_.at(message.id);
  try {
    read(arena_.subspan(message.offset, size), position);
    out_.send(from, restore_finished{message.id});
  } catch (const error& cause) {
    out_.send(from, restore_finished{message.id, cause.what()});
  }
}

void spiller::on(endpoint, const spilled_chunk_wanted& message) {
  buffer bytes = buffer::allocate(message.size);
  try {
    read(bytes.writable(), extents_.at(message.id).position + message.offset);
  } catch (const error&) {
    bytes = {};
  }
  post_chunk(out_, message.to, {message.id, message.offset, std::move(bytes)});
}

void spiller::on(endpoint, const spill_dropped& message) {
  const auto [position, size] = extents_.extract(message.id).mapped();
  allocator_.free(position, size);
  if (extents_.empty()) {
    file_ = {};
    freed_.clear();
  } else {
    freed_.emplace(position, position + round_up(size, arena_allocator::page));
    tick_.arm();
  }
}

// Writing over cached pages is much faster than filling a hole, so what the next spills will take is spared.
void spiller::on(endpoint, const spiller_tick&) {
  tick_.fired();
  auto next = freed_.begin();
  for (std::uint64_t spared = 0; next != freed_.end() && spared < ticks_spared * recent_bytes_; ++next)
    spared += next->second - next->first;
  // Where the file system cannot punch holes, the room is at least used again.
  for (; next != freed_.end(); next = freed_.erase(next)) {
    fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(next->first),
              static_cast<off_t>(next->second - next->first));
  }
  recent_bytes_ = 0;
  if (!freed_.empty()) tick_.arm();
}

}  // namespace troupe::detail
