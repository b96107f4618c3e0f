#include "core/objects/object_table.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/recycling_allocator.hpp"

namespace troupe::detail {
namespace {

class callback_listener final : public listener {
public:
  explicit callback_listener(std::function<void(const object&)> callback) : callback_{std::move(callback)} {}
  void on_resolved(const object& done) override { callback_(done); }

private:
  std::function<void(const object&)> callback_;
};

}  // namespace

object_table::object_table(outbox& out, std::function<void()> on_drop)
    : out_{out},
      self_{out.self()},
      unread_{out, on_drop},
      drops_{std::make_shared<release_queue<dropped_references>>(std::move(on_drop))} {}

object_table::~object_table() {
  drops_->close();
}

object object_table::create() {
  return std::allocate_shared<future_state>(
      recycling_allocator<future_state>{},
      object_id{self_, last_serial_.fetch_add(1, std::memory_order_relaxed) + 1}, self_);
}

object object_table::create(outcome result) {
  object made = create();
  made->result = std::move(result);
  made->resolved.store(true, std::memory_order_release);
  return made;
}

object object_table::create_managed(endpoint manager, group_id made_by) {
  const std::uint64_t serial = std::uint64_t{manager.index} << object_id::manager_shift | ++last_serial_;
  object made = std::make_shared<future_state>(object_id{self_, serial}, self_);
  made->made_by = made_by;
  publish(made, manager);
  return made;
}

object object_table::expect(endpoint source) {
  object made = create();
  expected_.emplace(made->id, expectation{made, source});
  watch(source);
  return made;
}

object object_table::find(const object_id& id) const {
  const auto found = shared_.find(id);
  return found == shared_.end() ? nullptr : found->second.lock();
}

endpoint object_table::source_of(const future_state& pending) const {
  if (pending.borrowed) return pending.id.at_owner(port::directory);
  const auto found = expected_.find(pending.id);
  return found == expected_.end() ? endpoint{} : found->second.source;
}

void object_table::resolve(const object& target, outcome result) {
  if (target->is_resolved()) return;
  if (result.failed) {
    target->tracked = unread_.find(result.content);
    if (target->is_awaited) ++awaited_failures_;
  }
  target->result = std::move(result);
  target->producer = nullptr;
  target->resolved.store(true, std::memory_order_release);
  if (!target->references.empty() && !target->borrowed) share_value(target);
  if (target->listeners.empty()) return;
  to_notify_.push_back(target);
  notify();
}

void object_table::resolve_for(endpoint job, const object& target, outcome result) {
  const bool is_tracked = job && result.failed && !target->is_resolved();
  const auto tracked = is_tracked ? unread_.track(job, result.content) : nullptr;
  resolve(target, std::move(result));
}

void object_table::notify() {
  if (std::exchange(notifying_, true)) return;
  // A node survives exceptions, so a listener that throws must not keep the others from being notified.
  std::exception_ptr thrown;
  for (; !to_notify_.empty(); to_notify_.pop_front()) {
    const object& done = to_notify_.front();
    for (const auto& waiting : std::exchange(done->listeners, {})) {
      try {
        waiting->on_resolved(done);
      } catch (const std::exception&) {
        thrown = std::current_exception();
      }
    }
  }
  notifying_ = false;
  if (thrown) std::rethrow_exception(thrown);
}

void object_table::request(const object& wanted) {
  if (!wanted->borrowed || wanted->is_resolved()) return;
  const endpoint directory = wanted->id.at_owner(port::directory);
  if (!expected_.try_emplace(wanted->id, expectation{wanted, directory}).second) return;
  watch(directory);
  out_.send(directory, value_wanted{wanted->id});
}

void object_table::listen(const object& wanted, std::shared_ptr<listener> waiting) {
  wanted->is_used.store(true, std::memory_order_relaxed);
  await(wanted, std::move(waiting));
}

void object_table::await(const object& wanted, std::shared_ptr<listener> waiting) {
  if (wanted->is_resolved()) return waiting->on_resolved(wanted);
  wanted->listeners.push_back(std::move(waiting));
  request(wanted);
}

void object_table::listen(const object& wanted, std::function<void(const object&)> callback) {
  listen(wanted, std::make_shared<callback_listener>(std::move(callback)));
}

void object_table::send(endpoint to, message_kind kind, std::span<const std::byte> body,
                        std::span<const object> objects) {
  if (objects.empty()) return out_.post({.kind = kind, .from = self_, .to = to, .body = body});

  std::vector<carried_object> carried;
  changes_by_owner grants;
  for (const object& each : objects) {
    if (each->references.empty()) publish(each);
    carried.push_back({each->id, each->made_by});
    grants[each->id.creator.node].changes.push_back({each->id, to, self_, 1});
  }
  report(grants);
  out_.post({.kind = kind, .from = self_, .to = to, .objects = carried, .body = body});
}

void object_table::publish(const object& local, endpoint manager) {
  // Values and orphan specs can nest refs to any depth. All objects are announced before any value is sent.
  std::vector<std::pair<object, value>> contents;
  const auto announce = [&](const object& each, endpoint kept_by = {}) {
    if (!each || !each->references.empty()) return;
    each->references = {{self_, 1}};
    each->drops = drops_;
    shared_.insert_or_assign(each->id, each);
    out_.send(out_.local(port::directory), published{each->id, kept_by, each->made_by});
    if (each->is_resolved()) {
      contents.emplace_back(each, each->result.content);
    } else if (auto orphan = describe_orphan_ ? describe_orphan_(*each) : std::nullopt) {
      contents.emplace_back(each, std::move(*orphan));
    }
  };
  announce(local, manager);
  for (std::size_t i = 0; i < contents.size(); ++i) {
    for (const object& inner : std::vector{contents[i].second.refs}) announce(inner);
  }
  for (auto& [each, content] : contents) {
    if (each->is_resolved()) {
      share_value(each);
    } else {
      send(out_.local(port::directory), orphan_spec_sent{each->id, std::move(content)});
    }
  }
}

void object_table::share_value(const object& local) {
  if (local->tracked) local->tracked->is_published = true;
  send(out_.local(port::directory), resolved{local->id, local->result});
}

void object_table::report(const changes_by_owner& changes) {
  for (const auto& [owner, message] : changes) out_.send(service_at(owner, port::directory), message);
}

std::vector<object> object_table::import(const frame& in) {
  std::vector<object> objects;
  objects.reserve(in.objects.size());
  for (const carried_object& each : in.objects) objects.push_back(import(each, in.from));
  return objects;
}

object object_table::import(const carried_object& arrived, endpoint granter) {
  const object_id& id = arrived.id;
  std::weak_ptr<future_state>& known = shared_[id];
  object held = known.lock();
  if (!held) {
    known = held = std::make_shared<future_state>(id, self_);
    held->borrowed = true;
    held->made_by = arrived.made_by;
    held->drops = drops_;
  }
  const auto granted = std::ranges::find(held->references, granter, &granted_references::granter);
  ++(granted == held->references.end() ? held->references.emplace_back(granted_references{granter, 0})
                                       : *granted)
        .count;
  return held;
}

std::vector<object_id> object_table::release_dropped() {
  send_releases();
  unread_.report_dropped();
  return std::exchange(ended_, {});
}

void object_table::send_releases() {
  changes_by_owner releases;
  for (const auto& [id, references, unread_by, was_ignored] : drops_->take()) {
    if (was_ignored) out_.send(id.at_owner(port::directory), failure_ignored{id});
    if (unread_by) out_.send(id.at_owner(port::directory), failure_left_unread{id, unread_by});
    for (const auto& [granter, count] : references)
      releases[id.creator.node].changes.push_back({id, self_, granter, -count});
    // The object may have arrived again since.
    if (const auto known = shared_.find(id); known != shared_.end() && known->second.expired()) {
      shared_.erase(known);
      ended_.push_back(id);
    }
  }
  report(releases);
}

void object_table::recount(endpoint directory, const references_queried& query) {
  send_releases();
  references_recounted counted;
  for (const object_id& id : query.ids) {
    reference_change& count = counted.references.emplace_back(reference_change{id, self_, query.granter});
    const object held = find(id);
    if (!held) continue;
    const auto granted = std::ranges::find(held->references, query.granter, &granted_references::granter);
    if (granted != held->references.end()) count.count = granted->count;
  }
  out_.send(directory, counted);
}

void object_table::watch(endpoint target) {
  // A service ends only with its node.
  if (target.is_service() && target.node == self_.node) return;
  if (watched_.insert(target).second) out_.send(target, detail::watch{});
}

bool object_table::receive(const frame& in, const std::vector<object>& objects) {
  return (dispatch<resolved, publication_queried, references_queried, gone>(*this, in, objects) &&
          in.kind != kind_of<gone>) ||
         dispatch<unread_failures_tick>(unread_, in);
}

void object_table::on(endpoint, resolved message) {
  if (auto found = expected_.extract(message.id)) resolve(found.mapped().target, std::move(message.result));
}

void object_table::on(endpoint from, const publication_queried& message) {
  out_.send(from, publication_settled{message.id});
}

void object_table::on(endpoint from, references_queried message) {
  const endpoint granter = message.granter;
  recounts_.emplace(granter, std::pair{from, std::move(message)});
  watch(granter);
}

void object_table::on(endpoint from, const gone& message) {
  watched_.erase(from);
  while (const auto query = recounts_.extract(from)) recount(query.mapped().first, query.mapped().second);
  if (message.drain_target != node_id{} && from == service_at(from.node, port::directory))
    ask_drain_target(from, message.drain_target);
  fail_expected([&](endpoint source) { return source == from; },
                {failure_kind::object_lost, fmt::format("an object is lost: its owner {}", message.reason)});
}

void object_table::ask_drain_target(endpoint directory, node_id drain_target) {
  for (auto& [id, each] : expected_) {
    if (each.source != directory || !each.target->borrowed) continue;
    each.source = service_at(drain_target, port::directory);
    watch(each.source);
    out_.send(each.source, value_wanted{id});
  }
}

void object_table::abandon(const failure& cause) {
  fail_expected([](endpoint) { return true; }, cause);
}

void object_table::fail_expected(function_ref<bool(endpoint)> from_source, const failure& cause) {
  std::vector<object> failing;
  std::erase_if(expected_, [&](const auto& entry) {
    if (!from_source(entry.second.source)) return false;
    failing.push_back(entry.second.target);
    return true;
  });
  const outcome result = failed_with(cause);
  for (const object& each : failing) resolve(each, result);
}

}  // namespace troupe::detail
