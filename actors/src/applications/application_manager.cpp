#include "applications/application_manager.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/calls/call_codec.hpp"

namespace troupe::detail {

void application_manager::receive(const frame& in) {
  {
    const std::vector<object> objects = objects_.import(in);
    if (in.kind == kind_of<reply_message>) {
      const reply_message reply = read_reply(in, objects);
      if (ingress_set* const owner = numbered(reply.serial)) owner->on_reply(in.from, reply);
    }
    objects_.receive(in, objects);
    dispatch<load_reported, actor_followed, actor_killed, deployment_scaled, deployment_reconfigured,
             deployment_capped, gone>(aliases_, in, objects);
    dispatch<applications_tick, ingress_reported, deployment_placed, version_offered, rollback_wanted,
             end_awaited, alias_wanted, applications_wanted, lease_granted, lease_refused, lease_contended,
             cause_wanted, unmovable_wanted, unreferenced, gone>(*this, in, objects);
    settle();
  }
  objects_.release_dropped();
}

void application_manager::settle() {
  for (auto& [number, each] : applications_) each.settle(members_);
  std::erase_if(applications_, [](const auto& each) { return each.second.has_ended(); });
  std::erase_if(ingresses_, [](const auto& each) { return each.second.is_unused(); });
  aliases_.settle([&](const std::string& name) {
    const application_state* const found = find(name);
    return found ? found->current() : nullptr;
  });
  applications_.empty() ? members_.clear() : tick_.arm();
}

void application_manager::refresh_members() {
  const object reply = objects_.expect(out_.local(port::scheduler));
  out_.send(out_.local(port::scheduler), members_wanted{reply->id});
  objects_.listen(
      reply, [this](const object& done) { members_ = decode<std::vector<member>>(done->result.content); });
}

void application_manager::on(endpoint, version_offered message) {
  refresh_members();
  application_state* named = find(message.spec.application);
  if (!named) {
    ++last_number_;
    named = &applications_.try_emplace(last_number_, objects_, last_number_, message, ingresses_for(message))
                 .first->second;
  }
  named->offer(std::move(message));
}

ingress_set& application_manager::ingresses_for(const version_offered& first) {
  const listening_terms terms = with_defaults(first.listening);
  for (auto& [number, each] : ingresses_) {
    if (terms.port != 0 && each.terms() == terms && !each.is_closed()) return each;
  }
  return ingresses_.try_emplace(last_number_, objects_, last_number_, terms, first.inherited.port)
      .first->second;
}

void application_manager::on(endpoint, const rollback_wanted& message) {
  if (application_state* const named = find_for(message.reply, message.name)) named->roll_back(message.reply);
}

void application_manager::on(endpoint, const end_awaited& message) {
  if (!message.undeploys && !find(message.name)) return answer(out_, message.reply, std::monostate{});
  if (application_state* const named = find_for(message.reply, message.name)) named->await_end(message);
}

void application_manager::on(endpoint, const alias_wanted& message) {
  const application_state* const named = find_for(message.reply, message.name);
  if (!named) return;
  if (named->current()) return aliases_.answer(message, *named->current());
  refuse(out_, message.reply, {failure_kind::input, fmt::format("'{}' is still starting", message.name)});
}

void application_manager::on(endpoint, const applications_wanted& message) {
  std::vector<application_info> all;
  for (const auto& [number, each] : applications_) {
    if (!each.is_closing() && (message.name.empty() || message.name == each.name()))
      all.push_back(each.info(members_, !message.name.empty()));
  }
  answer(out_, message.reply, all);
}

void application_manager::on(endpoint from, const deployment_placed& message) {
  for (auto& [number, each] : applications_) each.on_news(message);
  aliases_.on_news(message);
  if (std::ranges::none_of(applications_, [&](const auto& each) { return each.second.uses(message.id); }))
    out_.send(from, actor_followed{message.id, false});
}

void application_manager::on(endpoint from, const ingress_reported& message) {
  for (auto& [number, each] : ingresses_) each.on_report(from, message);
  for (const auto& [number, usage] : message.applications) {
    if (const auto found = applications_.find(number); found != applications_.end())
      found->second.on_usage(usage);
  }
}

void application_manager::on(endpoint, const lease_granted& message) {
  if (ingress_set* const owner = numbered(message.key.submit_queue)) return owner->on_granted(message);
  out_.send(service_at(message.worker.node, port::scheduler), lease_returned{message.worker});
}

void application_manager::on(endpoint, const lease_refused& message) {
  if (ingress_set* const owner = numbered(message.key.submit_queue)) owner->on_refused(message);
}

void application_manager::on(endpoint, const lease_contended& message) {
  if (ingress_set* const owner = numbered(message.key.submit_queue)) owner->on_contended(message.worker);
}

void application_manager::on(endpoint, const unreferenced& message) {
  for (auto& [number, each] : applications_) each.on_unreferenced(message.id);
}

void application_manager::on(endpoint from, const gone& message) {
  if (message.with_node) std::erase_if(members_, [&](const member& each) { return each.id == from.node; });
  for (auto& [number, each] : ingresses_) each.on_gone(from, message);
  for (auto& [number, each] : applications_) each.on_gone(from, message);
}

void application_manager::on(endpoint, const applications_tick&) {
  tick_.fired();
  refresh_members();
}

application_state* application_manager::find(const std::string& name) {
  const auto found = std::ranges::find_if(applications_, [&](const auto& each) {
    return each.second.name() == name && !each.second.is_closing();
  });
  return found == applications_.end() ? nullptr : &found->second;
}

application_state* application_manager::find_for(const object_id& reply, const std::string& name) {
  application_state* const found = find(name);
  if (!found)
    refuse(out_, reply,
           {failure_kind::input,
            fmt::format("there is no application '{}': see `troupe list applications`", name)});
  return found;
}

ingress_set* application_manager::numbered(std::uint64_t number) {
  const auto found = ingresses_.find(number);
  return found == ingresses_.end() ? nullptr : &found->second;
}

}  // namespace troupe::detail
