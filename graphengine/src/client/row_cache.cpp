#include "client/row_cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "base/machine/machine.hpp"
#include "format/file.hpp"
#include "format/layout.hpp"
#include "shards/registry_entries.hpp"

namespace troupe::graph::internal {
namespace {

constexpr std::size_t ways = 8;
constexpr std::size_t counters_per_set = 8 * ways;
constexpr std::uint32_t writer_flag = 1U << 31;
/// Counts are halved after this many look-ups for each slot, so that the cache follows a change of demand.
constexpr std::size_t lookups_per_age = 64;
constexpr std::size_t prefetch_lead = 12;

template <class T>
T load(T& shared) {
  return std::atomic_ref{shared}.load(std::memory_order_relaxed);
}

template <class T>
void store(T& shared, std::type_identity_t<T> next) {
  std::atomic_ref{shared}.store(next, std::memory_order_relaxed);
}

/// Counts that are lost in a race do no harm.
void bump(std::uint8_t& count) {
  if (const std::uint8_t before = load(count); before < UINT8_MAX) store(count, before + 1);
}

/// A cache as its node's registry lists it. It lives while any process has it open.
struct listed_cache {
  std::string label{};
  std::string graph{};
  std::size_t set_count = 0;
  std::uint64_t bytes = 0;
  std::vector<std::string> paths{};  ///< Of the latest processes to open it.
};

bool is_cache_at(const std::string& path, const std::string& label) {
  std::error_code gone;
  return std::filesystem::read_symlink(path, gone).native().starts_with("/memfd:" + label + ' ');
}

}  // namespace

struct row_cache::header {
  alignas(128) std::uint64_t lookups;
};

struct alignas(128) row_cache::set {
  std::array<std::int64_t, ways> keys;    ///< The complement of each id, so that zeros are empty slots.
  std::array<std::uint32_t, ways> users;  ///< The readers, or the `writer_flag`.
  std::array<std::uint8_t, ways> demand;
};

std::size_t row_cache::bytes_for(std::size_t set_count, std::size_t row_bytes) {
  return sizeof(header) + set_count * (sizeof(set) + counters_per_set + ways * row_bytes);
}

row_cache::row_cache(detail::descriptor file, std::size_t set_count, std::size_t row_bytes)
    : file_{std::move(file)},
      memory_{file_, detail::mapping::access::write},
      set_count_{set_count},
      row_bytes_{row_bytes},
      header_{reinterpret_cast<header*>(memory_.bytes().data())},
      sets_{reinterpret_cast<set*>(header_ + 1)},
      demand_{reinterpret_cast<std::uint8_t*>(sets_ + set_count), set_count * counters_per_set},
      rows_{memory_.bytes().last(set_count * ways * row_bytes)} {
  ::madvise(header_, memory_.bytes().size(), MADV_HUGEPAGE);
  ::madvise(header_, memory_.bytes().size(), MADV_DONTDUMP);
}

std::shared_ptr<row_cache> row_cache::open(const row_cache_spec& spec) {
  constexpr std::size_t paths_max = 8;
  const std::string label =
      fmt::format("troupe-rows-{}-{:x}", spec.graph, std::hash<std::string>{}(spec.features));
  std::shared_ptr<row_cache> opened;
  change_entry(entry_home::this_node, "graph caches", [&](const detail::buffer& before) {
    auto all = decoded_entry<std::vector<listed_cache>>(before);
    std::uint64_t node_room = detail::usable_memory() / 8;
    std::uint64_t graph_room = spec.graph_bytes_max;
    std::erase_if(all, [&](listed_cache& each) {
      std::erase_if(each.paths, [&](const std::string& path) { return !is_cache_at(path, each.label); });
      if (each.paths.empty()) return true;
      node_room -= std::min(node_room, each.bytes);
      if (each.graph == spec.graph) graph_room -= std::min(graph_room, each.bytes);
      return false;
    });
    auto own = std::ranges::find(all, label, &listed_cache::label);
    detail::descriptor file;
    if (own != all.end()) {
      file = detail::descriptor{::open(own->paths.front().c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK)};
    } else if (const std::size_t sets = std::min<std::size_t>(
                   std::min({spec.wanted_bytes, node_room, graph_room}) / bytes_for(1, spec.row_bytes),
                   absent / ways)) {
      own = all.insert(all.end(), {label, spec.graph, sets, bytes_for(sets, spec.row_bytes)});
      file = detail::shared_memory(label.c_str(), own->bytes);
    }
    // The process that was listed may have used the descriptor for something else since.
    const std::string path = fmt::format("/proc/{}/fd/{}", ::getpid(), file.get());
    opened = is_cache_at(path, label)
                 ? std::make_shared<row_cache>(std::move(file), own->set_count, spec.row_bytes)
                 : nullptr;
    if (opened) own->paths.insert(own->paths.begin(), path);
    if (opened && own->paths.size() > paths_max) own->paths.erase(own->paths.end() - 2);
    return all.empty() ? detail::buffer{} : encoded_entry(all);
  });
  return opened;
}

// The high bits of `hash_of` pick the shard, so these use the low ones.
row_cache::set& row_cache::set_of(std::int64_t id) const {
  return sets_[(hash_of(id) & UINT32_MAX) * set_count_ >> 32];
}

std::uint8_t& row_cache::demand_for(std::int64_t id) const {
  return demand_[(&set_of(id) - sets_) * counters_per_set + (hash_of(id) >> 32) % counters_per_set];
}

void row_cache::prefetch(std::int64_t id) const {
  internal::prefetch<3>(&set_of(id).keys);
  internal::prefetch<3>(&set_of(id).users);
  internal::prefetch<3>(&demand_for(id));
}

std::uint32_t row_cache::pin(std::int64_t id) {
  set& home = set_of(id);
  for (std::size_t way = 0; way < ways && id >= 0; ++way) {
    if (load(home.keys[way]) != ~id) continue;
    const std::atomic_ref users{home.users[way]};
    if ((users.fetch_add(1, std::memory_order_acquire) & writer_flag) == 0 && load(home.keys[way]) == ~id) {
      bump(home.demand[way]);
      return (&home - sets_) * ways + way;
    }
    users.fetch_sub(1, std::memory_order_relaxed);
  }
  bump(demand_for(id));
  return absent;
}

row_cache::pinned_rows::pinned_rows(row_cache& cache, std::span<const std::int64_t> ids)
    : slots(ids.size()), cache_{cache} {
  cache.age(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (i + prefetch_lead < ids.size()) cache.prefetch(ids[i + prefetch_lead]);
    slots[i] = cache.pin(ids[i]);
  }
}

row_cache::pinned_rows::~pinned_rows() {
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (i + prefetch_lead < slots.size() && slots[i + prefetch_lead] != absent)
      internal::prefetch<3>(&cache_.sets_[slots[i + prefetch_lead] / ways].users);
    if (slots[i] != absent)
      std::atomic_ref{cache_.sets_[slots[i] / ways].users[slots[i] % ways]}.fetch_sub(
          1, std::memory_order_release);
  }
}

void row_cache::offer(std::span<const std::int64_t> ids, std::span<const std::byte> rows) {
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (i + prefetch_lead < ids.size()) prefetch(ids[i + prefetch_lead]);
    if (ids[i] >= 0) admit(ids[i], rows.subspan(i * row_bytes_, row_bytes_));
  }
}

void row_cache::admit(std::int64_t id, std::span<const std::byte> row) {
  set& home = set_of(id);
  std::size_t victim = ways;
  // The margin keeps rows of about equal demand from replacing each other.
  int least = load(demand_for(id)) - 1;
  for (std::size_t way = 0; way < ways; ++way) {
    const std::int64_t key = load(home.keys[way]);
    if (key == ~id) return;
    const int demand = key == 0 ? -2 : load(home.demand[way]);
    if (demand >= least || load(home.users[way]) != 0) continue;
    least = demand;
    victim = way;
  }
  std::uint32_t nobody = 0;
  if (victim == ways || !std::atomic_ref{home.users[victim]}.compare_exchange_strong(
                            nobody, writer_flag, std::memory_order_acquire))
    return;
  const std::int64_t former = ~load(home.keys[victim]);
  store(home.demand[victim], std::atomic_ref{demand_for(id)}.exchange(0, std::memory_order_relaxed));
  if (former >= 0)
    store(demand_for(former), std::max<std::uint8_t>(load(demand_for(former)), std::max(least, 0)));
  store(home.keys[victim], ~id);
  std::ranges::copy(row, rows_.data() + ((&home - sets_) * ways + victim) * row_bytes_);
  std::atomic_ref{home.users[victim]}.fetch_sub(writer_flag, std::memory_order_release);
}

void row_cache::age(std::size_t lookups) {
  const std::uint64_t period = set_count_ * ways * lookups_per_age;
  const std::uint64_t before =
      std::atomic_ref{header_->lookups}.fetch_add(lookups, std::memory_order_relaxed);
  if (before / period == (before + lookups) / period) return;
  for (std::uint8_t& each : demand_) store(each, load(each) / 2);
  for (set& each : std::span{sets_, set_count_}) {
    for (std::uint8_t& count : each.demand) store(count, load(count) / 2);
  }
}

}  // namespace troupe::graph::internal
