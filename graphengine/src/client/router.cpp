#include "client/router.hpp"

#include "base/entropy.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <list>

#include "client/shard_call.hpp"
#include "troupe/cluster.hpp"

namespace troupe::graph::internal {
namespace {

std::shared_ptr<local_view> new_view(const catalog& graph) {
  auto view = std::make_shared<local_view>(local_view{{graph.folder, "direct"}});
  view->buckets.resize(graph.stored.buckets.size());
  view->first_replicas = std::vector<std::atomic<std::size_t>>(graph.shards.size());
  const std::string here = this_node();
  shard_spec spec{{graph.folder, graph.stored.buckets}, 0, graph.shards.size()};
  for (; spec.number < spec.shard_count; ++spec.number) {
    const std::vector<replica>& replicas = graph.shards[spec.number];
    const auto near = std::ranges::find(replicas, here, [](const replica& each) { return each.site.node; });
    view->first_replicas[spec.number] =
        near != replicas.end() ? near - replicas.begin() : ::getpid() % replicas.size();
    try {
      if (graph.is_direct && near != replicas.end()) map_shard(view->buckets, spec, near->site.copy);
    } catch (const input_error&) {
      // The files are gone or the shard has restarted, so queries go to the shard actor instead.
    }
  }
  return view;
}

/// Each task decodes its client anew, so views are cached to avoid mapping and checking the files again. The
/// cache is small, since a mapping holds on to the disk space of a deleted file.
std::shared_ptr<local_view> view_of(const catalog& graph, std::string id) {
  constexpr std::size_t cached_max = 8;
  static std::mutex mutex;
  static std::list<std::pair<std::string, std::shared_ptr<local_view>>> cached;
  const std::scoped_lock lock{mutex};
  const auto found = std::ranges::find_if(cached, [&](const auto& each) { return each.first == id; });
  if (found != cached.end()) {
    cached.splice(cached.begin(), cached, found);
  } else {
    cached.emplace_front(std::move(id), new_view(graph));
    if (cached.size() > cached_max) cached.pop_back();
  }
  return cached.front().second;
}

}  // namespace

router::router(catalog known, std::string id)
    : known_{std::move(known)},
      info_{summarize(known_.stored)},
      view_{view_of(known_, std::move(id))},
      is_all_local_{std::ranges::all_of(view_->buckets, [](const auto& each) { return each != nullptr; })} {}

answer router::ask(const items& asked, const query& what) const {
  if (is_all_local_ || asked.size() == 0) return view_->meter.run(view_->buckets, asked, what);

  const std::size_t local = known_.shards.size();
  std::vector<std::vector<std::size_t>> by_place(local + 1);
  for (std::size_t item = 0; item < asked.size(); ++item) {
    const std::uint32_t number = asked.ids.size() > 0 ? bucket_of(asked.ids[item], view_->buckets.size())
                                                      : asked.all_draws()[item].bucket;
    by_place[view_->buckets[number] ? local : shard_of(number, local)].push_back(item);
  }

  std::list<shard_call> calls;
  std::vector<std::vector<std::size_t>> positions;
  for (std::size_t shard = 0; shard < local; ++shard) {
    if (by_place[shard].empty()) continue;
    calls.emplace_back(known_, shard, view_->first_replicas[shard], asked.select(by_place[shard]), what);
    positions.push_back(std::move(by_place[shard]));
  }
  std::vector<answer> parts(calls.size());
  if (!by_place[local].empty()) {
    parts.push_back(view_->meter.run(view_->buckets, asked.select(by_place[local]), what));
    positions.push_back(std::move(by_place[local]));
  }
  std::ranges::move(shard_call::await_all(calls), parts.begin());
  return parts.size() == 1 ? std::move(parts.front()) : merge(parts, positions);
}

integers router::times_for(std::size_t count, const timestamps& given) const {
  const integers& times = given.values();
  if (times.size() == 0) return times;
  if (!info_.temporal) throw input_error{"this graph has no times, so it takes no timestamps"};
  if (times.size() == count) return times;
  if (times.size() == 1) return integers::from(std::vector(count, times[0]));
  throw input_error{fmt::format("there are {} timestamps for {} items", times.size(), count)};
}

type_filter filter_of(const type_set& types) {
  return types.is_all() ? type_filter{} : types.values();
}

std::uint64_t seed_or_fresh(const sampling_seed& given) {
  return given ? std::uint64_t{*given} : detail::fresh_seed();
}

}  // namespace troupe::graph::internal
