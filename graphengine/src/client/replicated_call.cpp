#include "client/replicated_call.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "protocol/messages/store.hpp"
#include "worker/service_client.hpp"

namespace troupe::graph::internal {
namespace {

/// A limit per replica, which bounds the harm of a query that itself crashes its shard.
constexpr std::size_t deaths_max = 3;
/// How often a served graph's servers are looked for while none answers.
constexpr std::chrono::milliseconds search_period{100};

void start_fetching(const detail::object& result) {
  const detail::value& content = result->result.content;
  if (!content.blob) return;
  const auto active = detail::current_process();
  if (is_stored_elsewhere(content, active->self().node))
    active->send(active->local(detail::port::store), detail::blob_expected{content.blob->id, content.size});
}

}  // namespace

replicated_call::replicated_call(local_view& view, server_table& servers, std::size_t shard, sender send)
    : view_{view}, servers_{servers}, shard_{shard}, send_{std::move(send)} {
  advance();
}

replicated_call::~replicated_call() {
  try {
    for (const attempt& each : attempts_) detail::cancel_call(each.result);
  } catch (const error&) {
    // The job has ended, so there are no calls left to cancel.
  }
}

bool replicated_call::send_to_spare() {
  const std::size_t count = replicas_.servers.size();
  for (std::size_t tried = 0; tried < count; ++tried) {
    const std::size_t place = next_place_++ % count;
    if (std::ranges::count(attempts_, place, &attempt::place) > 0) continue;
    if (const handle<shard_server> server = servers_.reach(replicas_.servers[place])) {
      attempts_.push_back({place, send_(server)});
      return true;
    }
  }
  return false;
}

void replicated_call::advance() {
  for (std::size_t index = attempts_.size(); !arrived_ && index-- > 0;) {
    if (detail::has_value(attempts_[index].result)) {
      arrived_ = index;
      start_fetching(attempts_[index].result);
    } else if (detail::has_failed(attempts_[index].result)) {
      take(index);
    }
  }
  if (arrived_ || clock::now() < next_try_) return;
  if (clock::now() >= deadline_) time_out();
  const auto has_spare = [&] { return attempts_.size() < replicas_.servers.size(); };
  if (has_spare() && !send_to_spare()) {
    if (!servers_.refresh() && attempts_.empty()) throw outdated{};
    send_to_spare();
  }
  const std::chrono::nanoseconds delay = attempts_.empty() ? search_period : slowness;
  next_try_ = has_spare() ? clock::now() + std::min(delay, time_left() / 2 + std::chrono::milliseconds{1})
                          : deadline_;
}

std::optional<detail::value> replicated_call::take(std::size_t index) {
  const attempt taken = std::move(attempts_[index]);
  attempts_.erase(attempts_.begin() + static_cast<std::ptrdiff_t>(index));
  bool is_death = true;
  try {
    detail::value content = detail::get_value(taken.result, time_left());
    replicas_.first = taken.place;
    return content;
  } catch (const timeout_error&) {
    time_out();
  } catch (const actor_died_error& death) {
    last_loss_ = death.what();
  } catch (const object_lost_error& loss) {
    last_loss_ = loss.what();
    // A served graph's server may still get its files.
    is_death = !view_.is_served();
  }
  arrived_.reset();
  servers_.doubt(replicas_.servers[taken.place]);
  ++deaths_;
  const bool has_tried_all = deaths_ >= deaths_max * replicas_.servers.size();
  next_try_ = has_tried_all ? clock::now() + search_period : clock::time_point{};
  if (has_tried_all && view_.is_served() && !servers_.refresh()) throw outdated{};
  if (has_tried_all && is_death) throw actor_died_error{fmt::format("{} is lost: {}", name(), last_loss_)};
  return std::nullopt;
}

detail::value replicated_call::await(std::list<replicated_call>& all) {
  while (true) {
    std::vector<detail::object> awaited;
    clock::time_point until = clock::time_point::max();
    for (replicated_call& each : all) {
      each.advance();
      if (each.arrived_) continue;
      for (const attempt& sent : each.attempts_) awaited.push_back(sent.result);
      until = std::min(until, each.next_try_);
    }
    if (!arrived_) {
      if (awaited.empty()) awaited.push_back(detail::new_signal());
      detail::wait_for(awaited, 1, std::max(until - clock::now(), {}));
    } else if (std::optional<detail::value> content = take(*arrived_)) {
      return std::move(*content);
    }
  }
}

std::string replicated_call::name() const {
  const shard_layout& layout = view_.known.layout;
  return shard_ == layout.shard_count ? fmt::format("the graph '{}'", layout.name)
                                      : shard_name(layout, shard_);
}

void replicated_call::time_out() const {
  throw timeout_error{fmt::format("{} did not answer within {} ms{}", name(), view_.known.timeout_ms,
                                  last_loss_.empty() ? "" : ": " + last_loss_)};
}

std::string shard_name(const shard_layout& layout, std::size_t shard) {
  return fmt::format("shard {} of the graph {}", shard,
                     layout.name.empty() ? layout.folder : "'" + layout.name + "'");
}

}  // namespace troupe::graph::internal
