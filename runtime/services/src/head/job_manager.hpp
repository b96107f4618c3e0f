#pragma once

#include <functional>
#include <map>

#include "head/code_store.hpp"
#include "head/event_history.hpp"
#include "head/piece_relay.hpp"
#include "protocol/messages/restarts.hpp"

namespace troupe::detail {

struct restarts_tick {};

/// Tracks each job from submission until its last process ends, and keeps its history. No call passes here.
class job_manager final : public service {
public:
  /// `owner_of` gives the name in the credentials of a node or an admin client. `code_folder` is for the
  /// programs that may restart.
  job_manager(outbox& out, const std::filesystem::path& database, const std::filesystem::path& code_folder,
              std::function<std::string(node_id)> owner_of);

  void receive(const frame& in) override;

  void on(endpoint from, job_submitted message);
  void on(endpoint from, const job_reported& message);
  void on(endpoint from, states_changed message);
  void on(endpoint from, const jobs_wanted& message);
  void on(endpoint from, const job_wanted& message);
  void on(endpoint from, const cancel_wanted& message);
  void on(endpoint from, const output_wanted& message);
  void on(endpoint from, const records_wanted& message);
  void on(endpoint from, const activity_wanted& message);
  void on(endpoint from, const events_wanted& message);
  void on(endpoint from, const metrics_wanted& message);
  void on(endpoint from, const bundle_piece_wanted& message);
  void on(endpoint from, const restarts_tick& message);
  void on(endpoint from, const restarts_revoked& message);
  void on(endpoint from, const gone& message);

  // The messages that a `job_reported` can hold.
  void on(endpoint from, job_attached message);
  void on(endpoint from, const job_presence& message);
  void on(endpoint from, const program_started& message);
  void on(endpoint from, const program_ended& message);
  void on(endpoint from, const program_absent& message);
  void on(endpoint from, const output_written& message);
  void on(endpoint from, const job_record_made& message);

private:
  struct running_job : job_progress {
    object_id start_reply{};
    member_state node_state = member_state::awaited;
    std::vector<output_wanted> followers{};
    bool may_not_be_launched = false;  ///< The previous head may have died before it told the node.

    bool is_start_in_doubt() const { return may_not_be_launched && restart && !has_started && !is_cancelled; }
  };

  // In job_manager_restarts.cpp.
  void store_code(endpoint from, const job_submitted& message);
  void remove_unused_code();
  void restart(const std::string& name, running_job& job);

  void add(endpoint from, job_submitted message);
  void launch(const std::string& name, const running_job& job, code_bundle code);
  void note(const std::string& name, const std::string& text);
  node_id choose_node(const std::string& near) const;
  void offer_cpus();
  member_state state_of(node_id node) const;
  void follow_node(const std::string& name, running_job& job);
  void cancel(const std::string& name, running_job& job);
  void save(const std::string& name);
  /// Runs `change` as a transaction. A full disk loses history, but must not stop the jobs.
  void store(function_ref<void()> change);
  running_job* find(const std::string& name);

  outbox& out_;
  job_history history_;
  event_history events_{history_};
  piece_relay pieces_{out_};
  code_store code_;
  bool has_unused_code_ = true;
  std::map<std::string, object_id> arriving_;  ///< The replies to submissions whose code is being stored.
  ticker<restarts_tick> restarts_tick_;
  std::function<std::string(node_id)> owner_of_;
  std::map<std::string, running_job> running_;
  std::vector<member_status> nodes_;
  // These requests are answered once the change that they wait for is stored.
  std::vector<output_wanted> woken_;
  std::vector<object_id> started_;
  std::map<std::string, job_info> unsaved_ends_;
};

}  // namespace troupe::detail
