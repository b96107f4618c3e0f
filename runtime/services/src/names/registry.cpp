#include "names/registry.hpp"

#include <spdlog/spdlog.h>
#include <xxhash.h>

#include "protocol/messages/objects.hpp"

namespace troupe::detail {
namespace {

std::int64_t checksum_of(const stored_state& stored) {
  const auto& [state, replies] = stored;
  return static_cast<std::int64_t>(
      XXH3_64bits_withSeed(state.data(), state.size(), XXH3_64bits(replies.data(), replies.size())));
}

}  // namespace

registry::registry(outbox& out, const std::filesystem::path& database, const std::filesystem::path& folder)
    : out_{out}, database_{std::make_unique<detail::database>(database)} {
  for (query rows = database_->select("SELECT name_space, name, holder FROM names"); rows.next();)
    names_.emplace(scoped_name{{}, rows.text(0), rows.text(1)},
                   decode<name_holder>({.bytes = rows.bytes(2)}));
  for (query rows = database_->select("SELECT key, revision, content FROM entries"); rows.next();)
    entries_.emplace(rows.text(0),
                     registry_entry{static_cast<std::uint64_t>(*rows.integer(1)), rows.bytes(2)});
  recoveries_ = std::make_unique<recovery_manager>(
      out, *database_, folder, [this](const scoped_name& name) { return holder_of(name).id; });
}

void registry::receive(const frame& in) {
  dispatch<name_swapped, entry_swapped, state_stored, state_wanted, state_holder_wanted, states_changed,
           names_cleared, gone>(*this, in);
  if (recoveries_) return recoveries_->receive(in);
  // Without a head, nothing outlives the node.
  if (in.kind == kind_of<recovery_registered>)
    answer(out_, unpack<recovery_registered>(in).reply, std::monostate{});
  if (in.kind == kind_of<recovery_revoked>) answer(out_, unpack<recovery_revoked>(in).reply, false);
}

name_holder registry::holder_of(const scoped_name& name) const {
  const auto found = names_.find(name);
  return found == names_.end() ? name_holder{} : found->second;
}

void registry::on(endpoint, const name_swapped& message) {
  respond(out_, message.reply, [&] {
    const auto& [reply, name, claim, replacing, is_recovery, keeps_recovery, is_intended, drops_state] =
        message;
    name_holder before = holder_of(name);
    const bool is_drop = drops_state && before.id == replacing;
    if ((before.id == claim.id && !is_drop) || (before.id && before.id != replacing)) return before;
    if (name.job) {
      out_.send(name.job, watch{});
    } else if (database_) {
      if (claim.id) require_same_class(name, claim);
      if (is_recovery && !recoveries_->has(name))
        throw input_error{fmt::format("'{}' was removed while it was being brought back", name.name)};
      database_->transact(database::durability::lasting, [&message, this] {
        store(message.name, message.claim);
        recoveries_->on_name_swapped(message);
        if (!message.drops_state) return;
        for (const char* statement : {"DELETE FROM states WHERE name_space = ? AND name = ?",
                                      "DELETE FROM state_holders WHERE name_space = ? AND name = ?"})
          database_->execute(statement, message.name.name_space, message.name.name);
      });
    }
    names_.erase(name);
    if (claim.id) names_.emplace(name, claim);
    return claim;
  });
}

void registry::require_same_class(const scoped_name& name, const name_holder& claim) {
  query row = database_->select("SELECT class FROM states WHERE name_space = ? AND name = ?", name.name_space,
                                name.name);
  if (!row.next() || row.text(0) == claim.label) return;
  throw input_error{fmt::format(
      "the name '{0}' has the state of a durable {1}: to drop that, make the {1} again and kill it",
      name.name, row.text(0))};
}

void registry::store(const scoped_name& name, const name_holder& holder) {
  database_->execute("DELETE FROM names WHERE name_space = ? AND name = ?", name.name_space, name.name);
  if (holder.id)
    database_->execute("INSERT INTO names VALUES (?, ?, ?)", name.name_space, name.name, pack(holder).bytes);
}

void registry::on(endpoint, const entry_swapped& message) {
  respond(out_, message.reply, [&] {
    const auto found = entries_.find(message.key);
    registry_entry before = found == entries_.end() ? registry_entry{} : found->second;
    const registry_entry& next = message.next;
    if (before.revision == next.revision) return registry_entry{next.revision};
    if (before.revision != message.replacing) return before;
    if (message.is_lasting && database_) {
      database_->transact(database::durability::lasting, [&] {
        database_->execute("DELETE FROM entries WHERE key = ?", message.key);
        if (next.revision == 0) return;
        database_->execute("INSERT INTO entries VALUES (?, ?, ?)", message.key,
                           static_cast<std::int64_t>(next.revision), next.content);
      });
    }
    entries_.erase(message.key);
    if (next.revision != 0)
      entries_.emplace(message.key, registry_entry{next.revision, buffer::copy_of(next.content.span())});
    return registry_entry{next.revision};
  });
}

void registry::on(endpoint, const state_stored& message) {
  respond(out_, message.reply, [&] {
    const name_holder holder = holder_of(message.name);
    if (holder.id != message.holder) throw error{"the actor no longer has its name"};
    database_->transact(database::durability::lasting, [&] {
      database_->execute("REPLACE INTO states VALUES (?, ?, ?, ?, ?, ?)", message.name.name_space,
                         message.name.name, holder.label, checksum_of(message.content), message.content.state,
                         message.content.replies);
      note_state_holder(message.name);
    });
    return std::monostate{};
  });
}

void registry::on(endpoint, const state_wanted& message) {
  respond(out_, message.reply, [&] {
    std::optional<stored_state> stored;
    for (query row = database_->select(
             "SELECT state, replies, checksum FROM states WHERE name_space = ? AND name = ?",
             message.name.name_space, message.name.name);
         row.next();) {
      stored = {row.bytes(0), row.bytes(1)};
      if (checksum_of(*stored) != row.integer(2))
        throw error{"the state of '" + message.name.name + "' in head.db is damaged"};
    }
    if (stored) database_->transact(database::durability::lasting, [&] { note_state_holder(message.name); });
    return stored;
  });
}

void registry::note_state_holder(const scoped_name& name) {
  database_->execute("INSERT OR IGNORE INTO state_holders VALUES (?, ?, ?)", to_string(holder_of(name).id),
                     name.name_space, name.name);
}

void registry::on(endpoint, const state_holder_wanted& message) {
  respond(out_, message.reply, [&]() -> std::optional<object_id> {
    query row =
        message.former_holder
            ? database_->select("SELECT name_space, name FROM state_holders WHERE id = ?",
                                to_string(message.former_holder))
            : database_->select("SELECT name_space, name FROM states WHERE name_space = ? AND name = ?",
                                message.name.name_space, message.name.name);
    if (!row.next()) return std::nullopt;
    // An actor that has only claimed the name may yet be refused the state.
    const object_id holder = holder_of({{}, row.text(0), row.text(1)}).id;
    const bool has_state =
        database_->number("SELECT count(*) FROM state_holders WHERE id = ?", to_string(holder)) == 1;
    return has_state ? holder : object_id{};
  });
}

void registry::on(endpoint, const states_changed& message) try {
  const std::set<node_id> undead = not_dead_in(message);
  const auto is_orphan = [&](const auto& each) {
    return !each.first.job && !undead.contains(each.second.id.creator.node);
  };
  if (std::ranges::none_of(names_, is_orphan)) return;
  database_->transact(database::durability::until_power_loss, [&] {
    for (const auto& each : names_) {
      if (is_orphan(each)) store(each.first, {});
    }
  });
  std::erase_if(names_, is_orphan);
} catch (const error& cause) {
  spdlog::error("{}", cause.what());
}

void registry::on(endpoint, const names_cleared& message) {
  respond(out_, message.reply, [&] {
    database_->transact(database::durability::lasting, [&] {
      database_->execute("DELETE FROM names");
      database_->execute("DELETE FROM entries");
      recoveries_->revoke_all_but_durable();
    });
    names_.clear();
    entries_.clear();
    return std::monostate{};
  });
}

void registry::on(endpoint from, const gone&) {
  auto each = names_.lower_bound({from});
  while (each != names_.end() && each->first.job == from) each = names_.erase(each);
}

}  // namespace troupe::detail
