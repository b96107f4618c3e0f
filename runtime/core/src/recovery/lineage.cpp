#include "core/recovery/lineage.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace troupe::detail {
namespace {

std::size_t footprint(const lineage_recorded& record) {
  std::size_t bytes = 2 * sizeof record;
  for (const weak_value& each : record.arguments) {
    bytes += sizeof each + each.bytes.size() + each.refs.size() * sizeof(object_id);
  }
  return bytes;
}

outcome beyond_recovery(const std::string& why) {
  return failed_with(
      {failure_kind::object_lost, "a result was lost with its node, and cannot be computed again: " + why});
}

}  // namespace

std::vector<object> lineage::run(task_spec how, endpoint origin) {
  const call_origin made_for{origin, how.job, how.depth};
  how.what.scope = interned_text{"work repeated after a loss"};
  const std::string_view label = *labels_.insert(how.label).first;
  if (how.items == 0) return {calls_.submit(std::move(how.what), made_for, label)};

  std::vector<object> items(how.items);
  std::ranges::generate(items, [&] { return objects_.create(); });
  const object done = calls_.submit(
      std::move(how.what), made_for, label,
      std::make_unique<item_slots>(item_slots{{items.begin(), items.end()}, how.first_item, how.together}));
  // Nobody wants the rest of a stream.
  if (!how.together) objects_.listen(items.back(), [this, done](const object&) { calls_.cancel(done); });
  return items;
}

void lineage::on(endpoint, lineage_recorded message) {
  const object_id id = message.id;
  entry made{std::move(message), ++last_age_};
  for (weak_value& each : made.record.arguments) {
    each.bytes = buffer::copy_of(each.bytes.span());  // Do not pin the whole message.
    const auto source = entries_.find(each.lineage);
    if (source == entries_.end()) continue;
    ++source->second.dependents;
    made.sources.push_back(source->first);
  }
  bytes_ += footprint(made.record);
  by_age_.emplace(made.age, id);
  entries_.emplace(id, std::move(made));
  while (bytes_ > bytes_max_) forget(object_id{by_age_.begin()->second});
}

void lineage::on(endpoint, const unreferenced& message) {
  const auto found = entries_.find(message.id);
  if (found == entries_.end()) return;
  found->second.referenced = false;
  found->second.results.clear();
  if (found->second.dependents == 0) forget(message.id);
}

void lineage::forget(const object_id& id) {
  for (std::vector<object_id> unwanted{id}; !unwanted.empty();) {
    const entry ended = std::move(entries_.extract(unwanted.back()).mapped());
    unwanted.pop_back();
    bytes_ -= footprint(ended.record);
    by_age_.erase(ended.age);
    for (const object_id& each : ended.sources) {
      const auto source = entries_.find(each);
      if (source != entries_.end() && --source->second.dependents == 0 && !source->second.referenced)
        unwanted.push_back(each);
    }
  }
}

object lineage::recover(const object_id& id, std::uint32_t part) {
  const auto found = entries_.find(id);
  if (found == entries_.end()) return objects_.create(beyond_recovery("its lineage is no longer kept"));
  entry& known = found->second;
  if (!known.results.empty()) return known.results.at(part);

  task_spec how = known.record.how;
  const std::string site = how.what.site.text();
  for (const weak_value& each : known.record.arguments) {
    const std::string name = fmt::format("argument {} of {}{}{}", how.what.arguments.size() + 1, how.label,
                                         site.empty() ? "" : " at ", site);
    how.what.arguments.push_back({.awaited = revive(each, name)});
  }
  known.results = run(std::move(how), objects_.out().self());
  object wanted = known.results.at(part);
  // An unreferenced result is only an intermediate, so it is dropped once its readers have it.
  objects_.listen(object{known.results.back()}, [this, id](const object&) {
    const auto done = entries_.find(id);
    if (done != entries_.end() && !done->second.referenced) done->second.results.clear();
  });
  return wanted;
}

object lineage::revive(const weak_value& weak, const std::string& name) {
  std::vector<object_id> ids{weak.blob, weak.lineage};
  ids.insert(ids.end(), weak.refs.begin(), weak.refs.end());
  object revived = objects_.create();
  reference_all(ids, [this, weak, name, revived](std::vector<object> held) {
    const value whole{weak.bytes, held[0], weak.size, {held.begin() + 2, held.end()}, held[1], weak.part};
    if ((whole.blob || !weak.blob) && std::ranges::count(whole.refs, nullptr) == 0)
      return objects_.resolve(revived, {whole});
    if (!weak.lineage) {
      return objects_.resolve(
          revived,
          beyond_recovery(
              name +
              " is gone. Store such a value with put, and hold its ref for as long as the result matters"));
    }

    const endpoint manager = weak.lineage.at_owner(port::runner);
    const object reply = objects_.expect(manager);
    objects_.send(manager, value_lost{reply->id, weak.lineage, weak.part});
    objects_.listen(reply, [this, revived](const object& done) { objects_.resolve(revived, done->result); });
  });
  return revived;
}

void lineage::reference_all(const std::vector<object_id>& ids,
                            std::function<void(std::vector<object>)> then) {
  struct pending_references {
    std::vector<object> held;
    std::size_t missing;
    std::function<void(std::vector<object>)> then;

    void count() {
      if (--missing == 0) then(std::move(held));
    }
  };
  const auto all = std::make_shared<pending_references>(
      pending_references{std::vector<object>(ids.size()), 1, std::move(then)});
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (!ids[i]) continue;
    ++all->missing;
    const endpoint directory = ids[i].at_owner(port::directory);
    const object reply = objects_.expect(directory);
    objects_.send(directory, reference_wanted{reply->id, ids[i]});
    objects_.listen(reply, [all, i](const object& done) {
      if (!done->result.failed) all->held[i] = decode<object>(done->result.content);
      all->count();
    });
  }
  all->count();
}

}  // namespace troupe::detail
