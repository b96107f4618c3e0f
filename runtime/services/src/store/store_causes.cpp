#include <fmt/format.h>

#include <algorithm>

#include "base/system.hpp"
#include "store/store.hpp"

namespace troupe::detail {

void store::on(endpoint, const cause_wanted& message) {
  const object_id& request = message.point.id;
  const auto found = std::ranges::find_if(blobs_, [&](const auto& each) {
    return each.second.writer == request || std::ranges::count(each.second.readers, request) > 0;
  });
  if (found == blobs_.end()) return answer(out_, message.reply, cause{"the store has just answered"});
  const blob& wanted = found->second;
  const std::string size = format_bytes(wanted.size);
  const std::string node = title_of(out_.self());
  answer(out_, message.reply,
         cause{!wanted.offset ? fmt::format("{} wait for room in the store of {}: {}", size, node, why_full())
               : wanted.on_disk ? fmt::format("{} are being read back from the disk of {}", size, node)
                                : fmt::format("{} are being fetched from {}", size, title_of(wanted.home))});
}

std::string store::why_full() const {
  if (!spill_problem_.empty()) return "it " + spill_problem_;
  if (disk_jobs_ > 0) return "it is full, and is writing objects to disk";
  std::uint64_t pinned_bytes = 0;
  const blob_map::value_type* largest = nullptr;
  for (const auto& each : blobs_) {
    if (each.second.pins.empty()) continue;
    pinned_bytes += each.second.size;
    if (!largest || each.second.size > largest->second.size) largest = &each;
  }
  if (!largest) return "others are ahead of them";
  const auto& [id, held] = *largest;
  return fmt::format(
      "{} of its {} are being read or written, and cannot be spilled. The largest is {} ({}{}{}), which {} "
      "has open",
      format_bytes(pinned_bytes), format_bytes(allocator_.capacity()), to_string(id), format_bytes(held.size),
      held.origin.empty() ? "" : ", ", held.origin, title_of(held.pins.begin()->first));
}

}  // namespace troupe::detail
