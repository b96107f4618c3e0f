#include "client/local_view.hpp"

#include <unistd.h>

#include <algorithm>
#include <list>
#include <numeric>

#include "worker/service_client.hpp"

namespace troupe::graph::internal {

local_view::local_view(catalog given)
    : known{std::move(given)},
      is_on_this_node(known.layout.shard_count),
      replicas(known.layout.shard_count + 1) {
  buckets.resize(known.stored.bucket_count());
  for (std::size_t shard = 0; shard < known.layout.shard_count; ++shard)
    replicas[shard].servers = replicas_of(known.layout, shard);
  replicas.back().servers.resize(known.layout.servers.size());
  std::iota(replicas.back().servers.begin(), replicas.back().servers.end(), 0);
  for (replica_set& each : replicas) each.first = ::getpid() % each.servers.size();
}

std::shared_ptr<local_view> view_named(const std::string& key,
                                       detail::function_ref<std::shared_ptr<local_view>()> make) {
  // Few are kept without a client, since a view holds on to its caches and to the disk space of deleted
  // files.
  constexpr std::size_t kept_max = 4;
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<local_view>> living;
  static std::list<std::shared_ptr<local_view>> kept;

  std::unique_lock lock{mutex};
  std::shared_ptr<local_view> view = living[key].lock();
  if (!view) {
    lock.unlock();  // No lock is held across a wait.
    const std::shared_ptr<local_view> made = make();
    lock.lock();
    view = living[key].lock();
    if (!view) living[key] = view = made;
  }
  kept.remove_if([&](const std::shared_ptr<local_view>& each) {
    return each == view || (view->is_served() && each->known.layout.name == view->known.layout.name);
  });
  // A program holds its client for as long as it uses a graph that it has loaded.
  if (view->is_served() || detail::current_process()->self().is_worker()) kept.push_front(view);
  if (kept.size() > kept_max) kept.pop_back();
  std::erase_if(living, [](const auto& each) { return each.second.expired(); });
  return view;
}

}  // namespace troupe::graph::internal
