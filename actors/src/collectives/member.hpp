#pragma once

#include <mutex>

#include "collectives/process_groups.hpp"

namespace troupe::detail {

class group_member {
public:
  explicit group_member(const group_ticket& ticket) : ticket_{ticket} {}
  group_member(group_member&&) = delete;
  ~group_member();

  void leave();

private:
  friend class collective;

  const group_ticket ticket_;
  std::mutex in_use_;  ///< Held for the whole of a collective.
  std::optional<process_groups> groups_;
  std::shared_ptr<group_mailbox> box_;
};

/// One member's part in one collective, which is a series of rounds.
class collective {
public:
  /// `call` describes the collective and its arguments. The first round compares it with the others', and
  /// carries `first`, of which `rest` gets one from each member.
  ///
  /// If the calls differ, all members throw `input_error`. After any other error the member has left.
  static void run(group_member& member, const std::string& call, const time_limit& limit,
                  function_ref<value(const collective&)> first,
                  function_ref<void(collective&, const std::vector<value>&)> rest);

  int rank() const { return member_.ticket_.rank; }
  int size() const { return member_.ticket_.size; }

  /// Runs `count` rounds. Each is made before the one before it is used, so that transfers overlap the work.
  void pipeline(std::size_t count, function_ref<round_parts(std::size_t)> make,
                function_ref<void(std::size_t, const round_parts&)> use);
  /// The bytes that the member `from` has sent as `part`, which may have to come from its node.
  buffer read(const value& part, int from);

private:
  collective(group_member& member, const std::string& call, const time_limit& limit);

  void join();
  void send(round_parts parts);
  round_parts receive();
  void await_mailbox();
  /// Runs `use` under the process's lock, unless the mailbox is closed. Then it throws the cause.
  void with_mailbox(function_ref<void(group_mailboxes&, group_mailbox&)> use);
  void close(const failure& cause);
  [[noreturn]] void fail(const failure& cause);
  [[noreturn]] void time_out(std::string_view awaited);
  timeout time_left() const;

  group_member& member_;
  const std::string& call_;
  time_limit limit_;
  deadline until_;
};

}  // namespace troupe::detail
