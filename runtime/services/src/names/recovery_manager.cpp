#include "names/recovery_manager.hpp"

#include <spdlog/spdlog.h>

#include "protocol/messages/head.hpp"
#include "protocol/messages/objects.hpp"

namespace troupe::detail {
namespace {

namespace fs = std::filesystem;

/// The pauses double, so a recovery is given up after about three hours.
constexpr auto first_pause = 10s;
constexpr int attempts_max = 10;

}  // namespace

std::set<node_id> not_dead_in(const states_changed& news) {
  std::set<node_id> undead;
  for (const member_status& each : news.nodes) {
    if (each.state != member_state::dead) undead.insert(each.node.id);
  }
  return undead;
}

recovery_manager::recovery_manager(outbox& out, database& stored, fs::path folder,
                                   std::function<object_id(const scoped_name&)> holder_of)
    : out_{out},
      database_{stored},
      holder_of_{std::move(holder_of)},
      code_{out, std::move(folder)},
      tick_{out, 1s} {
  for (query rows = database_.select("SELECT number, terms FROM wills"); rows.next();)
    recoveries_.emplace(*rows.integer(0), recovery{decode<recovery_spec>({.bytes = rows.bytes(1)})});
}

void recovery_manager::receive(const frame& in) {
  code_.receive(in);
  dispatch<recovery_registered, job_described, gone, recovery_wanted, recovery_revoked, bundle_piece_wanted,
           states_changed, recoveries_tick>(*this, in);
  if (!std::exchange(has_changed_, false)) return;
  forget_revoked();
  remove_unused_files();
}

void recovery_manager::on(endpoint, recovery_registered message) {
  if (message.creation_spec.empty()) {
    return respond(out_, message.reply, [&] {
      const scoped_name& name = message.terms.name;
      if (holder_of_(name) != message.terms.holder) return std::monostate{};
      latest_.erase(name);
      database_.transact(database::durability::lasting,
                         [&] { revoke_if([&](const recovery& each) { return each.terms.name == name; }); });
      return std::monostate{};
    });
  }
  const endpoint launcher = service_at(message.job.node, port::launcher);
  out_.send(message.job, watch{});
  out_.send(launcher, job_queried{message.job});
  latest_[message.terms.name] = message.reply;
  undescribed_.push_back(std::move(message));
}

void recovery_manager::on(endpoint from, const job_described& message) {
  const auto found = std::ranges::find(undescribed_, message.job, &recovery_registered::job);
  if (found == undescribed_.end()) return;
  recovery_registered made = std::move(*found);
  undescribed_.erase(found);
  made.terms.code = message.code;
  made.terms.job_node = message.job.node;
  code_.fetch(message.code, from,
              [this, made = std::move(made)](const code_files& files, const std::string& problem) {
                respond(out_, made.reply, [&] {
                  const auto latest = latest_.find(made.terms.name);
                  if (latest == latest_.end() || latest->second != made.reply) return std::monostate{};
                  latest_.erase(latest);
                  if (!problem.empty()) throw error{"the head could not get the program: " + problem};
                  if (holder_of_(made.terms.name) == made.terms.holder) store(made, files);
                  return std::monostate{};
                });
              });
}

void recovery_manager::on(endpoint from, const gone&) {
  undescribed_.remove_if([&](const recovery_registered& each) {
    if (each.job != from) return false;
    refuse(out_, each.reply, {failure_kind::cancelled, "the job has ended"});
    std::erase_if(latest_, [&](const auto& filing) { return filing.second == each.reply; });
    return true;
  });
}

void recovery_manager::store(const recovery_registered& made, const code_files& files) {
  has_changed_ = true;
  code_.keep(made.terms.code, files);
  std::int64_t number = 0;
  database_.transact(database::durability::lasting, [&] {
    query added = database_.select("INSERT INTO wills (terms, blueprint) VALUES (?, ?) RETURNING number",
                                   pack(made.terms).bytes, made.creation_spec);
    while (added.next()) number = *added.integer(0);
    revoke_if([&](const recovery& each) { return each.terms.name == made.terms.name; });
  });
  recoveries_.emplace(number, recovery{made.terms});
}

void recovery_manager::on_name_swapped(const name_swapped& change) {
  if (change.is_recovery || change.keeps_recovery) return;
  revoke_if([&](const recovery& each) {
    return each.terms.name == change.name &&
           (change.claim.id || change.is_intended || each.terms.holder == change.replacing);
  });
}

bool recovery_manager::has(const scoped_name& name) const {
  return std::ranges::any_of(recoveries_, [&](const auto& each) { return each.second.terms.name == name; });
}

void recovery_manager::revoke_all_but_durable() {
  revoke_if([&](const recovery& each) {
    const scoped_name& named = each.terms.name;
    return database_.number("SELECT count(*) FROM states WHERE name_space = ? AND name = ?", named.name_space,
                            named.name) == 0;
  });
}

void recovery_manager::on(endpoint, const recovery_revoked& message) {
  latest_.erase(message.name);
  respond(out_, message.reply, [&] {
    bool had_recovery = false;
    database_.transact(database::durability::lasting, [&] {
      had_recovery = revoke_if([&](const recovery& each) {
        return each.terms.name == message.name || each.terms.holder == message.holder;
      });
    });
    return had_recovery;
  });
}

bool recovery_manager::revoke_if(function_ref<bool(const recovery&)> is_void) {
  bool found_any = false;
  for (const auto& [number, each] : recoveries_) {
    if (!is_void(each)) continue;
    found_any = has_changed_ = true;
    database_.execute("DELETE FROM wills WHERE number = ?", number);
  }
  return found_any;
}

void recovery_manager::forget_revoked() try {
  std::set<std::int64_t> stored;
  for (query rows = database_.select("SELECT number FROM wills"); rows.next();)
    stored.insert(*rows.integer(0));
  std::erase_if(recoveries_, [&](const auto& each) { return !stored.contains(each.first); });
} catch (const error& cause) {
  has_changed_ = true;
  spdlog::error("{}", cause.what());
}

void recovery_manager::remove_unused_files() const {
  std::vector<const code_bundle*> used;
  used.reserve(recoveries_.size());
  for (const auto& [number, each] : recoveries_) used.push_back(&each.terms.code);
  code_.remove_all_but(used);
}

void recovery_manager::on(endpoint, const recovery_wanted& message) {
  respond(out_, message.reply, [&]() -> std::optional<recovery_registered> {
    query row = database_.select("SELECT blueprint FROM wills WHERE number = ?", message.number);
    if (!recoveries_.contains(message.number) || !row.next()) return std::nullopt;
    return recovery_registered{.terms = recoveries_.at(message.number).terms, .creation_spec = row.bytes(0)};
  });
}

void recovery_manager::on(endpoint from, const bundle_piece_wanted& message) {
  code_.send_piece(from, message);
}

void recovery_manager::on(endpoint, const states_changed& message) {
  const std::set<node_id> undead = not_dead_in(message);
  for (auto& [number, each] : recoveries_) {
    each.is_due = !undead.contains(each.terms.holder.creator.node) || !undead.contains(each.terms.job_node);
    // The other nodes of a cluster that is being started get a moment to join.
    if (each.is_due) tick_.arm();
  }
}

void recovery_manager::on(endpoint, const recoveries_tick&) {
  tick_.fired();
  carry_out_those_due();
  try {
    revoke_if([&](const recovery& each) { return each.attempts > attempts_max; });
  } catch (const error& cause) {
    spdlog::error("{}", cause.what());
  }
}

void recovery_manager::carry_out_those_due() {
  for (auto& [number, each] : recoveries_) {
    if (!each.is_due) continue;
    tick_.arm();
    if (out_.now() < each.next_attempt) continue;
    each.next_attempt = out_.now() + first_pause * (1 << each.attempts);
    if (++each.attempts > attempts_max) {
      spdlog::error("{} did not come back in {} attempts, and is given up", each.terms.title, attempts_max);
      continue;
    }
    job_submitted job{.reply = {out_.self(), 1},
                      .code = each.terms.code,
                      .near = each.terms.host,
                      .title = "(bringing back " + each.terms.title + ")"};
    job.code.recovery = number;
    out_.send(out_.local(port::jobs), job);
  }
}

}  // namespace troupe::detail
