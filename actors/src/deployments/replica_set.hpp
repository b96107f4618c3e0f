#pragma once

#include <map>

#include "actors/messages/deployments.hpp"
#include "core/objects/object_table.hpp"
#include "protocol/messages/waits.hpp"

namespace troupe::detail {

/// The replicas of one deployment. It starts and drains them until there are as many as wanted, configures
/// and checks them, and replaces those that fail.
class replica_set {
public:
  /// `number` is the submit queue of the set's leases, and the serial of its control calls. A replica has one
  /// control call at a time.
  replica_set(object_table& objects, std::uint64_t number, const actor_wanted& wanted)
      : objects_{objects}, out_{objects.out()}, number_{number}, wanted_{wanted} {}

  /// Does whatever is due. Call after every event, and on every tick.
  void settle(int count_wanted);
  void pass_on_limits() const;
  void reconfigure(const deployment_reconfigured& message);
  void end(const failure& cause, bool kill);

  void on_granted(const lease_granted& message);
  void on_refused(const lease_refused& message);
  /// The worker's node is being drained. Its replica serves until another has taken its place.
  void on_contended(endpoint worker);
  void on_reply(endpoint worker, const reply_message& reply);
  void on_gone(endpoint worker, const gone& death);

  void describe(deployment_info& info) const;
  std::optional<buffer> accepted_copy() const {
    return accepted_.content ? std::optional{accepted_.copy} : std::nullopt;
  }
  /// Whether the output of `describe` has changed since the last call.
  bool take_change() { return std::exchange(has_changed_, false); }
  /// What the replicas are waiting for. None while a replica drains or a restart is backing off.
  std::optional<std::vector<wait_point>> blockers() const;
  bool has_been_up() const { return has_been_up_; }
  /// While this is true one replica must run, since only a replica can test the configuration.
  bool is_being_reconfigured() const { return static_cast<bool>(reconfigurer_); }
  bool has_ended() const { return death_.has_value(); }
  bool empty() const { return replicas_.empty(); }

private:
  /// Replicas in earlier phases are given up first.
  enum class phase : std::uint8_t { awaiting_worker, starting, up, draining };
  enum class control_call : std::uint8_t { none, construct, configure, check };

  struct replica {
    phase state = phase::awaiting_worker;
    deadline since{};
    endpoint worker{};
    control_call doing = control_call::none;
    deadline control_call_at{};  ///< When the latest control call began or ended.
    std::uint64_t configuration = 0;
    bool is_leaving = false;
  };
  using entry = std::map<std::uint64_t, replica>::iterator;

  struct configuration {
    std::uint64_t number = 0;
    std::optional<argument> content{};
    buffer copy{};
  };

  const deployment_options& options() const { return wanted_.spec.deployment->options; }
  int count(phase state) const;
  entry find(endpoint worker);
  void enter(replica& changed, phase state);

  void let_leavers_go(int count_wanted);
  void launch();
  entry most_spare();
  void give_up(entry spare, bool kill);
  void fail(entry failed, const std::string& cause, bool kill);
  void back_off(const replica& failed, const std::string& cause);
  void report_loss(const replica& lost, const std::string& cause) const;

  void send(replica& to, control_call what);
  void roll_out_configuration();
  void refuse_configuration(const failure& cause);
  void check_deadlines();

  object_table& objects_;
  outbox& out_;
  std::uint64_t number_;
  const actor_wanted& wanted_;
  std::map<std::uint64_t, replica> replicas_;  ///< By the serial of their leases.
  std::uint64_t last_replica_ = 0;
  bool has_changed_ = false;
  std::optional<failure> death_;

  configuration configuration_;
  configuration accepted_;  ///< The latest configuration that every replica took.
  object_id reconfigurer_;  ///< The reply owed for `configuration_`.

  bool has_been_up_ = false;
  int failures_ = 0;
  int failures_in_a_row_ = 0;
  int failed_starts_ = 0;  ///< Since a replica last came up.
  std::string last_failure_;
  deadline failed_at_{};
  deadline next_start_{};
};

}  // namespace troupe::detail
