#pragma once

#include <unistd.h>

#include <optional>

#include "calls/callee.hpp"
#include "calls/execution_queue.hpp"
#include "events/event_log.hpp"
#include "flows/flow_table.hpp"
#include "process/callbacks.hpp"
#include "process/job_records.hpp"
#include "process/node_link.hpp"
#include "process/pump.hpp"
#include "process/recent_blobs.hpp"
#include "process/store_view.hpp"
#include "waits/wait_list.hpp"

namespace troupe::detail {

/// The call that this thread is running, if any.
inline thread_local served_call* this_call = nullptr;

/// Counts its lifetime as time in which this thread's call got its arguments.
class fetch_timer {
public:
  fetch_timer() = default;
  fetch_timer(const fetch_timer&) = delete;
  fetch_timer& operator=(const fetch_timer&) = delete;
  ~fetch_timer() {
    if (this_call) this_call->phases.fetch_us += in_microseconds(steady::now() - began_);
  }

private:
  deadline began_ = steady::now();
};

inline thread_local void (*interruption_check)() = nullptr;

inline thread_token this_thread_token() {
  return &this_call;
}

using frame_taker = std::function<bool(const frame&, const std::vector<object>&)>;

/// What a worker adds to a session. Each call is made under the session's lock.
class worker_role {
public:
  /// Says whether the frame was for it.
  virtual bool receive(const frame& in, const std::vector<object>& objects) = 0;
  /// The running calls have kept their threads for a tick.
  virtual void on_slow_call() = 0;
  virtual void on_control_tick() = 0;
  /// User code has begun or stopped to sleep on a result.
  virtual void on_blocked(bool blocked) = 0;
  /// Of the calls that user code makes now.
  virtual std::uint32_t depth() const = 0;
  virtual const callee& served() const = 0;

protected:
  ~worker_role() = default;
};

/// One process's part in a job: its channels, objects and calls, behind one lock. Safe on any thread.
class session final : public std::enable_shared_from_this<session>,
                      private pump::client,
                      private switchboard::events {
public:
  /// A program passes no `job.program`, since it is its own.
  session(admission granted, job_terms job, bool keeps_records);
  ~session();

  /// A worker passes its role, which must outlive the session.
  void start(worker_role* role = nullptr);
  /// Fails all that is pending and tells the node. Later calls throw.
  void leave();

  endpoint self() const { return link_.self(); }
  const job_terms& job() const { return job_; }
  endpoint local(port service) const { return link_.local(service); }

  object submit(call&& what, std::unique_ptr<item_flow> items = {});
  void allow_items(const object& done, std::span<const object> items);
  routine_run run(const routine_ptr& prepared, std::vector<argument> inputs);
  object pending_object() { return objects_.create(); }
  object put(value encoded, call_site site = {});
  void cancel(const object& result);
  void when_ready(const object& wanted, std::function<void()> callback);
  void record(const std::string& key, object record);
  void record_once(const std::string& key, const value& record);

  // These waits throw if the call that waits is cancelled, or is in a deadlock.

  /// Returns false if the deadline came first.
  bool await(const object& wanted, deadline until);
  void await_some(std::span<const object> objects, std::size_t count, deadline until);
  /// Waits for those from `next` up to `end`, but returns as soon as one fails. All before the position that
  /// it returns have values.
  std::size_t await_all(std::size_t next, std::size_t end, function_ref<const object&(std::size_t)> object_at,
                        deadline until);

  object store_blob(std::size_t size, function_ref<void(std::byte*)> fill);
  /// The value with bytes in place of its blob; none if the deadline came first.
  std::optional<value> open_blob(const value& stored, deadline until);
  /// The same, but has a lost value computed again if it can be.
  std::optional<value> load_blob(value stored, deadline until);

  /// Runs `use` on the object table under the lock.
  template <class Use>
  auto with_objects(const Use& use) {
    const pump::guard held = enter();
    return use(objects_);
  }

  /// The same for the event log, if there is one and the session has not ended.
  void with_events(function_ref<void(event_log&)> use);

  /// Sends a request with a `reply` field, and returns that reply, pending.
  template <class Request>
  object request(endpoint service, Request request) {
    return with_objects([&](object_table& objects) {
      object reply = objects.expect(service);
      request.reply = reply->id;
      objects.send(service, request);
      return reply;
    });
  }

  /// Waits for a reply that comes promptly: returns the answer or throws the refusal.
  template <class Answer>
  Answer answer_to(const object& reply) {
    await_answer(reply, never);
    return decode<Answer>(content_of(*reply));
  }
  template <class Answer, class Request>
  Answer ask(endpoint service, Request question) {
    return answer_to<Answer>(request(service, std::move(question)));
  }

  /// Throws `input_error` for an object from before this session.
  void require_own(const object& held) const;
  void require_own(const value& encoded) const;
  void require_own(const std::vector<argument>& arguments) const;
  void require_own(const routine& steps) const;
  bool keeps_records() const { return records_.has_value(); }
  bool records_events() const { return events_ != nullptr; }

  /// Under the lock.
  std::uint32_t depth() const { return role_ ? role_->depth() : 0; }
  /// Under the lock.
  std::string application() const { return role_ ? role_->served().application() : ""; }
  /// Under the lock.
  flow_table& flows() { return flows_; }
  /// Waits until all that has been sent to `to`, or by default to the node, has left this process. Returns
  /// false if that takes longer than `limit`.
  bool flush(pump::guard& held, endpoint to = {}, timeout limit = {});
  /// Under the lock: `take` is shown the frames that a worker has no use for, and says which it has taken.
  void intercept(frame_taker take) { interceptor_ = std::move(take); }
  /// Under the lock: cancels the result with the call that this thread runs.
  void adopt(const object& result);

  // For the worker's role, which takes the lock itself.
  pump& threads() { return pump_; }
  caller& calls() { return calls_; }
  void flush_events();
  /// It has no call pending, and no callback to run.
  bool is_idle() const { return calls_.is_idle() && flows_.is_idle() && callbacks_due_ == 0; }

  /// Of a resolved object. Throws its error.
  static const value& content_of(const cell& resolved);

private:
  /// Takes the lock for a change. Throws if the session has ended.
  pump::guard enter();
  bool wait(pump::guard& held, std::span<const object> objects, function_ref<bool()> done, deadline until);
  /// Returns what `interruption_check` threw, if it did.
  std::exception_ptr sleep_until(pump::guard& held, function_ref<bool()> done, deadline until);
  /// Keeps the caller's CPUs, unlike `wait`.
  bool await_answer(const object& reply, deadline until);
  void pass_on_drops();
  void end(const failure& cause);

  std::size_t turn() override;
  deadline next_timer() const override { return link_.next_timer(); }
  void on_unattended() override;
  void on_control_tick() override;
  void on_frame(const frame& in) override;
  bool on_program_frame(const frame& in);
  void tell_user(const std::string& text);
  void send_stacks(const object_id& reply);
  endpoint on_greeting(const greeting& said, const descriptor& socket) override;
  void on_hangup(endpoint peer) override;

  switchboard board_{*this};
  std::shared_ptr<store_view> store_;
  node_link link_;
  const job_terms job_;
  object_table objects_;
  const std::unique_ptr<event_log> events_;
  caller calls_{objects_, events_.get()};
  flow_table flows_{calls_};
  execution_queue executions_{objects_};
  recent_blobs recent_{link_};
  std::optional<wait_list> waits_;
  std::optional<job_records> records_;
  callback_thread callbacks_;
  /// Writing can block on a pipe that another thread of this process drains, so it is not done under the
  /// lock.
  callback_thread terminal_;
  callback_thread stack_reader_;
  const pid_t first_thread_ = gettid();
  std::string last_told_;
  deadline last_told_at_{};
  std::size_t callbacks_due_ = 0;
  worker_role* role_ = nullptr;
  frame_taker interceptor_;
  std::optional<failure> ended_;
  std::uint32_t submissions_ = 0;
  std::size_t frames_ = 0;
  pump pump_{*this, board_};
};

/// Throws `input_error` if the program has not called `init`, or has destroyed its cluster.
std::shared_ptr<session> current_session();
std::shared_ptr<session> current_session_if_any();
void set_current_session(std::shared_ptr<session> active);

std::vector<member> members(session& active);

}  // namespace troupe::detail
