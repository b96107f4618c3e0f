// Reads dense features: from mapped files, from this node's cache, and from shards, all into one result.

#include <fmt/core.h>

#include <algorithm>

#include "base/values/bulk_copy.hpp"
#include "client/query_stream.hpp"
#include "client/router.hpp"

namespace troupe::graph::internal {
namespace {

constexpr std::size_t reply_bytes = std::size_t{2} << 20;
constexpr std::size_t bytes_at_once = std::size_t{32} << 20;
constexpr std::size_t caches_per_graph_max = 64;

bool is_all_on_this_node(const local_view& view) {
  return std::ranges::all_of(view.is_on_this_node, std::identity{});
}

/// Small parts let the network work while others are gathered. Without a network, they only cost messages.
std::size_t rows_per_part(const local_view& view, std::size_t row_bytes) {
  const std::size_t bytes =
      is_all_on_this_node(view) ? 2 * bytes_at_once : reply_bytes * view.known.layout.shard_count;
  return std::max<std::size_t>(bytes / std::max<std::size_t>(row_bytes, 16), 1);
}

/// A cache gets its features' share of the graph's, but at least half of the room, and no more than it can
/// use.
row_cache_spec cache_spec_for(const local_view& view, const dense_query& what) {
  row_cache_spec spec{view.version, std::string{name_of(what.type)}, row_bytes_of(what), 0,
                      view.known.cache_bytes};
  for (const feature& each : what.features)
    spec.features += fmt::format(" {}:{}", each.id.value(), each.width.value());
  double all_bytes = 0;
  double own_bytes = 0;
  for (const type_info& type : view.info.node_types) {
    bool has_any = false;
    for (const feature_info& each : type.features) {
      all_bytes +=
          static_cast<double>(type.count * each.width * static_cast<std::int64_t>(size_of(each.type)));
      has_any = has_any || std::ranges::count(what.features, each.id,
                                              [](const feature& asked) { return asked.id.value(); }) > 0;
    }
    own_bytes += has_any ? static_cast<double>(type.count) * static_cast<double>(spec.row_bytes) : 0;
  }
  const double share = std::clamp(own_bytes / std::max(all_bytes, 1.0), 0.5, 1.0);
  const double useful =
      (own_bytes / static_cast<double>(spec.row_bytes) + 64) * 2 * static_cast<double>(spec.row_bytes + 40);
  spec.wanted_bytes =
      static_cast<std::uint64_t>(std::min(share * static_cast<double>(spec.graph_bytes_max), useful));
  return spec;
}

std::shared_ptr<row_cache> cache_for(local_view& view, const items& asked, const dense_query& what) {
  const bool is_cacheable = asked.targets.size() == 0 && asked.times.size() == 0 && row_bytes_of(what) > 0;
  if (!is_cacheable || view.known.cache_bytes == 0 || is_all_on_this_node(view)) return nullptr;
  const row_cache_spec spec = cache_spec_for(view, what);
  std::unique_lock lock{view.mutex};
  if (view.caches.size() == caches_per_graph_max && !view.caches.contains(spec.features)) return nullptr;
  local_view::cache_slot& slot = view.caches[spec.features];
  if (slot.rows || local_view::clock::now() < slot.next_try) return slot.rows;
  // Room may be freed later.
  slot.next_try = local_view::clock::now() + std::chrono::seconds{10};
  lock.unlock();
  std::shared_ptr<row_cache> opened = row_cache::open(spec);
  lock.lock();
  return slot.rows = std::move(opened);
}

class row_reading {
public:
  row_reading(local_view& view, server_table& servers, const items& asked, const dense_query& what,
              std::span<std::byte> result)
      : view_{view},
        asked_{asked},
        what_{what},
        result_{result},
        row_bytes_{row_bytes_of(what)},
        cache_{cache_for(view, asked, what)},
        step_{rows_per_part(view, row_bytes_)},
        stream_{view, servers, as_query_, asked.size() > step_} {}

  void read() {
    const std::size_t parts_at_once =
        std::max<std::size_t>(bytes_at_once / (step_ * std::max<std::size_t>(row_bytes_, 16)), 2);
    for (std::size_t first = 0; first < asked_.size() || !under_way_.empty();) {
      if (first < asked_.size() && under_way_.size() < parts_at_once) {
        begin(first, std::min(first + step_, asked_.size()));
        first += step_;
      } else {
        receive();
      }
    }
  }

private:
  struct far_part {
    std::vector<std::size_t> positions;
    integers ids;
  };

  /// Asks for the rows that this node lacks, and meanwhile copies those that it has.
  void begin(std::size_t first, std::size_t last) {
    std::vector<std::size_t> mapped;
    std::vector<std::size_t> others;
    others.reserve(last - first);
    for (std::size_t item = first; item < last; ++item)
      (view_.buckets[bucket_of(asked_.ids[item], view_.buckets.size())] ? mapped : others).push_back(item);
    std::optional<row_cache::pinned_rows> cached;
    std::vector<std::size_t> missing;
    if (cache_) {
      cached.emplace(*cache_, asked_.select(others).ids);
      for (std::size_t i = 0; i < others.size(); ++i) {
        if (cached->slots[i] == row_cache::absent) missing.push_back(others[i]);
      }
    } else {
      missing = others;
    }
    if (!missing.empty()) {
      const items far = asked_.select(missing);
      stream_.send(far);
      under_way_.push_back({std::move(missing), far.ids});
    }
    if (cached) copy_cached(others, cached->slots);
    if (mapped.empty()) return;
    const items near = asked_.select(mapped);
    view_.meter.count(near);
    gather_rows(view_.buckets, near, what_, result_);
  }

  void copy_cached(std::span<const std::size_t> positions, std::span<const std::uint32_t> slots) const {
    constexpr std::size_t lead = 8;
    const detail::part_copier copier{result_.size()};
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (i + lead < slots.size() && slots[i + lead] != row_cache::absent)
        prefetch_in_passing(cache_->row(slots[i + lead]));
      if (slots[i] != row_cache::absent)
        copier.copy(result_.data() + positions[i] * row_bytes_, cache_->row(slots[i]));
    }
  }

  void receive() {
    const far_part part = std::move(under_way_.front());
    under_way_.pop_front();
    const auto [answers, places] = stream_.receive();
    for (std::size_t from = 0; from < answers.size(); ++from) {
      const std::span<const std::byte> rows = answers[from].columns.front().bytes();
      {
        const detail::part_copier copier{result_.size()};
        for (std::size_t i = 0; const std::size_t place : places[from])
          copier.copy(result_.data() + part.positions[place] * row_bytes_,
                      rows.subspan(i++ * row_bytes_, row_bytes_));
      }
      if (cache_)
        cache_->offer(
            numbers_of(places[from], [&](std::size_t place, std::size_t) { return part.ids[place]; }), rows);
    }
  }

  local_view& view_;
  const items& asked_;
  const dense_query& what_;
  const query as_query_ = what_;
  std::span<std::byte> result_;
  std::size_t row_bytes_;
  std::shared_ptr<row_cache> cache_;
  std::size_t step_;
  query_stream stream_;
  std::deque<far_part> under_way_;
};

}  // namespace

any_tensor router::read_rows(const items& asked, const dense_query& what) const {
  if (view_->is_all_local || asked.size() == 0) return std::move(ask(asked, what).columns.front());
  any_tensor result =
      any_tensor::uninitialized(what.type, {asked.size(), row_bytes_of(what) / size_of(what.type)});
  row_reading{*view_, servers_, asked, what, result.mutable_bytes()}.read();
  return result;
}

}  // namespace troupe::graph::internal
