#pragma once

#include "core/calls/caller.hpp"
#include "troupe/detail/execution_plan.hpp"

namespace troupe::detail {

/// The current process, as the modules that extend the runtime see it. Safe on any thread.
class service_client {
public:
  service_client(endpoint self, job_terms job) : self_{self}, job_{job} {}
  virtual ~service_client() = default;

  endpoint self() const { return self_; }
  const job_terms& job() const { return job_; }
  endpoint local(port service) const { return service_at(self_.node, service); }

  /// Runs `use` under the process's lock. Throws if the session has ended.
  virtual void with_caller(function_ref<void(caller&)> use) = 0;
  /// Of the calls that this thread would make now.
  virtual call_origin origin_here() = 0;
  /// Waits without lending out the thread's CPUs. Returns false if the deadline came first.
  virtual bool await_answer(const object& reply, deadline until) = 0;

  template <class Use>
  object with_objects(const Use& use) {
    object made;
    with_caller([&](caller& calls) { made = use(calls.objects()); });
    return made;
  }
  object create_managed(endpoint manager) {
    return with_objects([&](object_table& objects) { return objects.create_managed(manager); });
  }
  template <class Message>
  void send(endpoint to, const Message& message) {
    with_caller([&](caller& calls) { calls.objects().send(to, message); });
  }

  /// Sends a request with a `reply` field, and returns the pending reply.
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
  void require_own(const execution_plan& steps) const;

private:
  const endpoint self_;
  const job_terms job_;
};

/// Throws `input_error` if the program has not called `init`, or has destroyed its cluster.
std::shared_ptr<service_client> current_process();

std::vector<member> members(service_client& process);

}  // namespace troupe::detail
