#pragma once

#include <functional>
#include <list>
#include <set>

#include "head/code_store.hpp"
#include "head/database.hpp"
#include "protocol/messages/membership.hpp"
#include "protocol/messages/names.hpp"

namespace troupe::detail {

std::set<node_id> not_dead_in(const states_changed& news);

struct recoveries_tick {};

/// Stores the recovery specs of detached things, with their code. When the node that managed such a thing is
/// dead, it submits the code as a job, which recreates the thing and registers a new recovery spec.
class recovery_manager {
public:
  recovery_manager(outbox& out, database& stored, std::filesystem::path folder,
                   std::function<object_id(const scoped_name&)> holder_of);

  void receive(const frame& in);
  bool has(const scoped_name& name) const;

  // Call these inside a transaction.
  void on_name_swapped(const name_swapped& change);
  void revoke_all_but_durable();

  void on(endpoint from, recovery_registered message);
  void on(endpoint from, const job_described& message);
  void on(endpoint from, const gone& message);
  void on(endpoint from, const recovery_wanted& message);
  void on(endpoint from, const recovery_revoked& message);
  void on(endpoint from, const bundle_piece_wanted& message);
  void on(endpoint from, const states_changed& message);
  void on(endpoint from, const recoveries_tick& message);

private:
  struct recovery {
    recovery_spec terms;
    bool is_due = false;
    int attempts = 0;
    deadline next_attempt{};
  };

  void store(const recovery_registered& made, const code_files& files);
  /// True if any spec matched. Specs stay in memory until `forget_revoked`, as a transaction may fail.
  bool revoke_if(function_ref<bool(const recovery&)> is_void);
  void forget_revoked();
  void remove_unused_files() const;
  void carry_out_those_due();

  outbox& out_;
  database& database_;
  std::function<object_id(const scoped_name&)> holder_of_;
  code_store code_;
  std::map<std::int64_t, recovery> recoveries_;
  std::list<recovery_registered> undescribed_;  ///< Waiting for their jobs' nodes to send the code.
  std::map<scoped_name, object_id> latest_;     ///< The reply of the latest pending registration.
  bool has_changed_ = true;
  ticker<recoveries_tick> tick_;
};

}  // namespace troupe::detail
