#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "core/objects/future_state.hpp"
#include "core/objects/unread_failures.hpp"
#include "protocol/messages/objects.hpp"

namespace troupe::detail {

/// The objects that one endpoint holds. An object that never leaves it costs no message at all; the others
/// are counted by their owner's directory, from the changes that this table sends.
class object_table {
public:
  /// `on_drop` may be called on any thread, and asks for a call of `release_dropped`.
  explicit object_table(outbox& out, std::function<void()> on_drop = {});
  object_table(object_table&&) = delete;
  ~object_table();

  /// A pending object that this endpoint will resolve. Safe on any thread.
  object create();
  /// An object with its value. Safe on any thread.
  object create(outcome result);
  /// An object without a value that represents something which `manager` ends with the last reference.
  object create_managed(endpoint manager, group_id made_by = {});
  /// A pending object that `source` resolves, or fails by dying.
  object expect(endpoint source);

  /// The object with that id, if it has ever left or entered this endpoint and is still held.
  object find(const object_id& id) const;
  /// Who is to resolve the object, if that is another endpoint.
  endpoint source_of(const future_state& pending) const;

  /// Does nothing if it is resolved already.
  void resolve(const object& target, outcome result);
  /// Like `resolve`, for a user's result: `job` is told of a failure that nobody reads.
  void resolve_for(endpoint job, const object& target, outcome result);
  /// Asks for the value of a borrowed object, which would otherwise stay pending.
  void request(const object& wanted);
  /// Requests the object, and calls the listener once it is resolved: perhaps at once.
  void listen(const object& wanted, std::shared_ptr<listener> waiting);
  void listen(const object& wanted, std::function<void(const object&)> callback);
  /// Like `listen`, for a listener that ignores the result, so that a failure still counts as unread.
  void await(const object& wanted, std::shared_ptr<listener> waiting);

  /// Grants the receiver a reference to each object, then sends the frame.
  void send(endpoint to, message_kind kind, std::span<const std::byte> body, std::span<const object> objects);
  template <class Message>
  void send(endpoint to, const Message& message) {
    const value body = pack(message);
    send(to, kind_of<Message>, body.bytes.span(), body.refs);
  }

  /// Takes over the references that came with a frame. Call it once for every frame, wanted or not.
  std::vector<object> import(const frame& in);
  object import(const carried_object& arrived, endpoint granter);

  /// Handles the table's own messages. Returns true if the frame needs no further handling.
  bool receive(const frame& in, const std::vector<object>& objects);

  /// Releases the references of the objects that have been destroyed, and returns their ids.
  std::vector<object_id> release_dropped();

  /// Asks for one `gone` from `target`, however often it is called.
  void watch(endpoint target);

  /// Fails everything that other endpoints were to resolve.
  void abandon(const failure& cause);
  /// Sets the function that gives the orphan spec of each pending object that leaves this endpoint.
  void set_orphan_describer(std::function<std::optional<value>(const future_state&)> describe_orphan) {
    describe_orphan_ = std::move(describe_orphan);
  }

  unread_failures& unread() { return unread_; }
  std::uint64_t awaited_failures() const { return awaited_failures_; }

  bool expects_nothing() const { return expected_.empty(); }

  outbox& out() const { return out_; }

  void on(endpoint from, resolved message);
  void on(endpoint from, const publication_queried& message);
  void on(endpoint from, references_queried message);
  void on(endpoint from, const gone& message);

private:
  struct expectation {
    object target;
    endpoint source;
  };
  using changes_by_owner = std::map<node_id, references_changed>;

  void send_releases();
  void publish(const object& local, endpoint manager = {});
  void share_value(const object& local);
  void report(const changes_by_owner& changes);
  void recount(endpoint directory, const references_queried& query);
  void fail_expected(function_ref<bool(endpoint)> from_source, const failure& cause);
  void ask_drain_target(endpoint directory, node_id drain_target);
  void notify();

  outbox& out_;
  const endpoint self_;
  std::atomic<std::uint64_t> last_serial_ = 0;
  unread_failures unread_;
  std::uint64_t awaited_failures_ = 0;
  std::shared_ptr<release_queue<dropped_references>> drops_;
  std::unordered_map<object_id, std::weak_ptr<future_state>> shared_;
  std::map<object_id, expectation> expected_;
  std::unordered_set<endpoint> watched_;
  std::function<std::optional<value>(const future_state&)> describe_orphan_;
  /// Deferred queries and their senders, by granter. Each waits for `gone`, which follows its last frame.
  std::multimap<endpoint, std::pair<endpoint, references_queried>> recounts_;
  std::vector<object_id> ended_;  ///< Since `release_dropped` last returned.
  /// Resolving one object can resolve a chain of any length, so listeners run from a queue, not recursively.
  std::deque<object> to_notify_;
  bool notifying_ = false;
};

}  // namespace troupe::detail
