#include "runner/runner.hpp"

namespace troupe::detail {

void runner::receive(const frame& in) {
  {
    const std::vector<object> objects = objects_.import(in);
    const bool is_handled =
        dispatch<lineage_recorded, unreferenced>(lineage_, in, objects) ||
        dispatch<call_inherited, value_lost, result_cancelled, wait_probed, cause_wanted, process_queried>(
            *this, in, objects) ||
        dispatch<events_due, flush_wanted>(events_, in);
    if (!is_handled) calls_.receive(in, objects);
  }
  calls_.release_dropped();
  // The job may end as soon as it has its result, and users look at its events right away.
  if (calls_.is_idle()) events_.flush();
}

void runner::reply_later(const object_id& id, pending_reply pending) {
  const object result = pending.result;
  pending_replies_.emplace(id, std::move(pending));
  objects_.listen(result, [this, id](const object& done) {
    done->mark_read();
    objects_.send(pending_replies_.extract(id).mapped().to, resolved{id, done->result});
  });
}

void runner::on(endpoint from, const call_inherited& message) {
  if (const auto found = pending_replies_.find(message.id); found != pending_replies_.end()) {
    found->second.to = from;
  } else if (message.orphan) {
    orphan left = decode<orphan>(*message.orphan);
    std::vector<object>& parts = inherited_[left.call];
    if (parts.empty()) parts = lineage_.run(std::move(left.how), message.id.creator);
    const object wanted = parts.at(left.part);
    objects_.listen(wanted, [this, call = left.call](const object&) { inherited_.erase(call); });
    reply_later(message.id, {from, wanted});
  } else {
    objects_.send(from, resolved{message.id, failed_with(message.loss)});
  }
}

void runner::on(endpoint from, const value_lost& message) {
  reply_later(message.reply, {from, lineage_.recover(message.lineage, message.part)});
}

void runner::on(endpoint, const result_cancelled& message) {
  const auto found = pending_replies_.find(message.id);
  if (found != pending_replies_.end()) calls_.cancel(object{found->second.result}, message.terms);
}

void runner::on(endpoint from, const wait_probed& message) {
  const auto found = pending_replies_.find(message.point.id);
  if (found == pending_replies_.end() || message.point.kind != wait_kind::result) return;
  if (auto held_up = calls_.blockage_of({&found->second.result, 1})) {
    objects_.send(from, wait_explained{message, std::move(*held_up)});
  }
}

void runner::on(endpoint, const cause_wanted& message) {
  const auto pending = pending_replies_.find(message.point.id);
  answer(objects_.out(), message.reply,
         pending == pending_replies_.end() ? calls_.cause_of(message.point.id)
                                           : cause{"", calls_.points_for({&pending->second.result, 1})});
}

void runner::on(endpoint, const process_queried& message) {
  answer(objects_.out(), message.reply, calls_.activity(message.job));
}

}  // namespace troupe::detail
