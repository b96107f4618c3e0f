#include "blob_client.hpp"

#include "core/calls/event_log.hpp"
#include "core/objects/origins.hpp"
#include "protocol/messages/runner.hpp"

namespace troupe::detail {

blob_client::blob_client(session_core& core, waiter& waits, const admission& granted)
    : recent{core.link},
      core_{core},
      waits_{waits},
      store_{std::make_shared<store_view>(granted.store_memory, granted.socket.duplicate(),
                                          [&core] { core.channels.sockets().wake(); })} {}

object blob_client::put(value encoded, const std::optional<call_site>& site) {
  core_.require_own(encoded);
  object made = core_.objects.create({std::move(encoded)});
  const value& stored = made->result.content;
  if (!stored.blob && !site) return made;
  core_.with_caller([&](caller& calls) {
    if (stored.blob) tell_origin(core_.link, stored, "", "put", site.value_or(call_site{}), made->id);
    if (!site || !calls.events()) return;
    const auto [parent, group] = core_.parent();
    made->made_by = calls.events()->on_made(core_.job().program, {event_kind::put, "put", *site, {}, group},
                                            *made, parent);
  });
  return made;
}

object blob_client::store_blob(std::size_t size, function_ref<void(std::byte*)> fill) {
  const endpoint store = core_.local(port::store);
  object blob = core_.create_managed(store);
  const object room = core_.request(store, blob_created{.id = blob->id, .size = size});
  try {
    waits_.await_answer(room, never);
  } catch (...) {
    // It was interrupted. Nobody will read the blob, and sealing it lets the store free it.
    const event_loop::guard held = core_.enter();
    core_.objects.listen(room, [this, store, blob](const object& late) {
      if (!late->result.failed) core_.link.send(store, blob_sealed{blob->id});
    });
    throw;
  }
  fill(store_->writable_at(decode<std::uint64_t>(content_of(*room))));
  core_.send(store, blob_sealed{blob->id});
  return blob;
}

std::optional<value> blob_client::open_blob(const value& stored, deadline until) {
  const object_id id = stored.blob->id;
  value loaded{.size = stored.size, .refs = stored.refs};
  core_.with_caller([&](caller&) { loaded.bytes = recent.find(id); });
  if (!loaded.bytes.empty()) return loaded;
  const object opened = core_.request(core_.local(port::store), blob_opened{.id = id, .size = stored.size});
  if (waits_.await_answer(opened, until)) {
    loaded.bytes = store_->opened(id, decode<std::uint64_t>(content_of(*opened)), stored.size);
    core_.with_caller([&](caller&) { recent.on_opened(id, loaded.bytes); });
    return loaded;
  }
  const event_loop::guard held = core_.enter();
  core_.objects.listen(opened, [this, blob = stored.blob](const object& late) {
    if (!late->result.failed) core_.link.send(core_.local(port::store), blob_closed{blob->id});
  });
  return std::nullopt;
}

std::optional<value> blob_client::load_blob(value stored, deadline until) {
  core_.require_own(stored);
  while (stored.blob) {
    try {
      return open_blob(stored, until);
    } catch (const object_lost_error&) {
      if (!stored.lineage) throw;
    }
    const object_id lineage = stored.lineage->id;
    const object again =
        core_.request(lineage.at_owner(port::runner), value_lost{.lineage = lineage, .part = stored.part});
    if (!waits_.await(again, until)) return std::nullopt;
    stored = content_of(*again);
  }
  return stored;
}

void blob_client::when_fetched(const object& wanted, std::function<void(buffer)> done) {
  core_.objects.listen(wanted, [this, done = std::move(done)](const object& ready) {
    if (is_loaded(ready) || core_.ended) return done({});
    const value& stored = ready->result.content;
    const object opened = core_.objects.expect(core_.local(port::store));
    core_.objects.send(core_.local(port::store),
                       blob_opened{.reply = opened->id, .id = stored.blob->id, .size = stored.size});
    core_.objects.listen(opened, [this, done, stored](const object& place) {
      if (place->result.failed) return done({});
      done(store_->opened(stored.blob->id, decode<std::uint64_t>(place->result.content), stored.size));
    });
  });
}

void blob_client::pass_on_drops() {
  for (const object_id& blob : store_->closed().take())
    core_.link.send(core_.local(port::store), blob_closed{blob});
}

}  // namespace troupe::detail
