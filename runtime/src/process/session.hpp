#pragma once

#include <memory>
#include <optional>

#include "calls/caller.hpp"
#include "process/job_records.hpp"
#include "process/node_link.hpp"
#include "process/pump.hpp"
#include "process/store_view.hpp"

namespace troupe::detail {

/// What a worker adds to a session. Each call is made under the session's lock.
class worker_role {
public:
  /// Says whether the frame was for it.
  virtual bool receive(const frame& in, const std::vector<object>& objects) = 0;
  /// The running call has kept its thread for a tick.
  virtual void on_slow_call() = 0;
  /// User code has begun or stopped to sleep on a result.
  virtual void on_blocked(bool blocked) = 0;
  /// Of the calls that user code makes now.
  virtual std::uint32_t depth() const = 0;

protected:
  ~worker_role() = default;
};

/// One process's part in a job: its channels, objects and calls, behind one lock. Safe on any thread.
class session final : private pump::client, private switchboard::events {
public:
  /// A program passes no `job`, since it is its own.
  session(admission granted, endpoint job, bool keeps_records);
  ~session();

  /// A worker passes its role, which must outlive the session.
  void start(worker_role* role = nullptr);
  /// Fails all that is pending and tells the node. Later calls throw.
  void leave();

  endpoint self() const { return link_.self(); }
  endpoint job() const { return job_; }
  endpoint local(port service) const { return link_.local(service); }

  object submit(call what);
  object put(value encoded);
  void cancel(const object& result);

  /// Returns false if the deadline came first.
  bool await(const object& wanted, deadline until);
  void await_some(std::span<const object> objects, std::size_t count, deadline until);

  object store_blob(std::size_t size, function_ref<void(std::byte*)> fill);
  buffer load_blob(const object& blob, std::uint64_t size);

  void record(const std::string& key, object record);

  /// Runs `use` on the object table under the lock.
  template <class Use>
  auto with_objects(const Use& use) {
    const pump::guard held = enter();
    return use(objects_);
  }

  /// Sends a request with a `reply` field, and returns the answer or throws the refusal.
  template <class Answer, class Request>
  Answer ask(endpoint service, Request request) {
    return decode<Answer>(await_answer(with_objects([&](object_table& objects) {
      const object reply = objects.expect(service);
      request.reply = reply->id;
      objects.send(service, request);
      return reply;
    })));
  }

  /// Throws `input_error` for an object from before this session.
  void require_own(const object& held) const;
  void require_own(const value& encoded) const;
  void require_own(const std::vector<argument>& arguments) const;
  /// Under the lock.
  std::uint32_t depth() const { return role_ ? role_->depth() : 0; }

  // For the worker's role, which takes the lock itself.
  pump& threads() { return pump_; }
  caller& calls() { return calls_; }

private:
  /// Takes the lock for a change. Throws if the session has ended.
  pump::guard enter();
  bool wait(pump::guard& held, function_ref<bool()> done, deadline until);
  value await_answer(const object& reply);
  void pass_on_drops();
  void end(const failure& cause);

  bool turn() override;
  deadline next_timer() const override { return link_.next_timer(); }
  void on_unattended() override;

  void on_frame(const frame& in) override;
  endpoint on_greeting(const greeting& said, const descriptor& socket) override;
  void on_hangup(endpoint peer) override;

  switchboard board_{*this};
  std::shared_ptr<store_view> store_;
  node_link link_;
  const endpoint job_;
  object_table objects_;
  caller calls_{objects_};
  std::optional<job_records> records_;
  worker_role* role_ = nullptr;
  std::optional<failure> ended_;
  std::uint32_t submissions_ = 0;
  pump pump_{*this, board_};
};

/// Throws `input_error` if the program has not called `init`, or has destroyed its cluster.
std::shared_ptr<session> current_session();
std::shared_ptr<session> current_session_if_any();
void set_current_session(std::shared_ptr<session> active);

}  // namespace troupe::detail
