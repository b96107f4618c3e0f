#include "deployments/controller.hpp"
#include "core/calls/call_codec.hpp"

namespace troupe::detail {
namespace {

const object_id& subject_of(const auto& message) {
  return message.id;
}

const object_id& subject_of(const wait_probed& message) {
  return message.point.id;
}

const object_id& subject_of(const cause_wanted& message) {
  return message.point.id;
}

}  // namespace

template <class Message>
void controller::on(endpoint from, const Message& message) {
  const auto found = numbers_.find(subject_of(message));
  if (found == numbers_.end()) return answer_for_the_dead(out_, from, message);
  change(found->second, [&](deployment_state& named) { named.on(from, message); });
}

void controller::receive(const frame& in) {
  {
    const std::vector<object> objects = objects_.import(in);
    if (in.kind == kind_of<reply_message>) {
      const reply_message reply = read_reply(in, objects);
      change(reply.serial, [&](deployment_state& asker) { asker.replicas().on_reply(in.from, reply); });
    }
    if (objects_.receive(in, objects)) change_all([](deployment_state&) {});
    if (in.kind == kind_of<cause_wanted>) {
      const auto asked = unpack<cause_wanted>(in);
      if (asked.point.kind != wait_kind::actor)
        return answer(out_, asked.reply, cause{"a deployment is being scaled, reconfigured or ended"});
    }
    dispatch<load_reported, controller_tick, deployment_wanted, lease_granted, lease_refused, lease_contended,
             spec_wanted, gone, deployments_wanted, unmovable_wanted, actor_followed, actor_killed,
             unreferenced, deployment_scaled, deployment_reconfigured, deployment_capped, changes_wanted,
             wait_probed, cause_wanted>(*this, in, objects);
  }
  objects_.release_dropped();
  if (!deployments_.empty()) tick_.arm();
}

bool controller::change(std::uint64_t number, function_ref<void(deployment_state&)> apply) {
  const auto found = deployments_.find(number);
  if (found == deployments_.end()) return false;
  deployment_state& changing = found->second;
  apply(changing);
  changing.settle();
  if (changing.is_released()) {
    numbers_.erase(changing.id());
    deployments_.erase(found);
  }
  return true;
}

void controller::change_all(function_ref<void(deployment_state&)> apply) {
  for (auto next = deployments_.begin(); next != deployments_.end();) change(next++->first, apply);
}

void controller::on(endpoint, deployment_wanted message) {
  actor_wanted wanted = std::move(message.wanted);
  numbers_.emplace(wanted.id, ++last_number_);
  deployments_.try_emplace(last_number_, objects_, last_number_, std::move(wanted)).first->second.settle();
  answer(out_, message.reply, std::monostate{});
}

void controller::on(endpoint, const lease_granted& message) {
  if (!change(message.key.submit_queue,
              [&](deployment_state& asker) { asker.replicas().on_granted(message); }))
    out_.send(service_at(message.worker.node, port::scheduler), lease_returned{message.worker});
}

void controller::on(endpoint, const lease_refused& message) {
  change(message.key.submit_queue, [&](deployment_state& asker) { asker.replicas().on_refused(message); });
}

void controller::on(endpoint, const lease_contended& message) {
  change(message.key.submit_queue,
         [&](deployment_state& asker) { asker.replicas().on_contended(message.worker); });
}

void controller::on(endpoint from, const gone& message) {
  change_all([&](deployment_state& each) { each.on(from, message); });
}

void controller::on(endpoint, const controller_tick&) {
  tick_.fired();
  change_all([](deployment_state& each) { each.on_tick(); });
}

void controller::on(endpoint, const unmovable_wanted& message) {
  std::vector<std::string> titles;
  for (const auto& [number, each] : deployments_) {
    const deployment_placed placed = each.info().placed;
    if (!placed.death && placed.job.node != out_.self().node)
      titles.push_back("deployment " + placed.label + ", which was made there");
  }
  answer(out_, message.reply, titles);
}

void controller::on(endpoint, const deployments_wanted& message) {
  std::vector<deployment_info> all;
  all.reserve(deployments_.size());
  for (const auto& [number, each] : deployments_) all.push_back(each.info());
  answer(out_, message.reply, all);
}

}  // namespace troupe::detail
