#include "links/head_caller.hpp"

namespace troupe::detail {

void head_caller::receive(const frame& in) {
  if (!dispatch<resolved, gone>(*this, in) && on_other_) on_other_(in);
}

object_id head_caller::open_request(endpoint service) {
  std::unique_lock lock{mutex_};
  const object_id reply{out_.self(), ++last_serial_};
  requests_.emplace(reply.serial, request{service});
  lock.unlock();
  out_.send(service, watch{});
  return reply;
}

value head_caller::await_answer(const object_id& reply) {
  std::unique_lock lock{mutex_};
  answered_.wait(lock, [&] { return requests_.at(reply.serial).result.has_value(); });
  const outcome result = *requests_.extract(reply.serial).mapped().result;
  if (result.failed) throw_failure(failure_in(result.content));
  return result.content;
}

void head_caller::on(endpoint, resolved message) {
  const std::lock_guard lock{mutex_};
  if (const auto found = requests_.find(message.id.serial); found != requests_.end()) {
    found->second.result = std::move(message.result);
  }
  answered_.notify_all();
}

void head_caller::on(endpoint from, const gone&) {
  const std::lock_guard lock{mutex_};
  const outcome lost =
      failed_with({failure_kind::worker_died, "the head at " + to_string(head_) + " has gone"});
  for (auto& [serial, each] : requests_) {
    if (each.service == from && !each.result) each.result = lost;
  }
  answered_.notify_all();
}

}  // namespace troupe::detail
