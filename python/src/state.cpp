// What a program can ask about its cluster and its own call. It asks the nodes, since there may be no head.

#include "actors/messages/applications.hpp"
#include "bindings.hpp"
#include "core/events/job_calls.hpp"
#include "protocol/messages/bundles.hpp"
#include "protocol/messages/store.hpp"
#include "values.hpp"
#include "worker/own_call.hpp"
#include "worker/own_job.hpp"
#include "worker/service_client.hpp"

namespace troupe::python {
namespace {

using namespace detail;

constexpr std::size_t listed_per_node_max = 10'000;

/// Leaves out a node that goes meanwhile.
template <class Answer, class Request>
std::vector<std::pair<member, Answer>> ask_each_node(port service, const Request& question) {
  require_cluster();
  const without_gil released;
  const auto active = current_process();
  std::vector<std::pair<member, object>> replies;
  for (const member& each : members(*active))
    replies.emplace_back(each, active->request(service_at(each.id, service), question));
  std::vector<std::pair<member, Answer>> answers;
  for (const auto& [node, reply] : replies) {
    try {
      answers.emplace_back(node, decode<Answer>(get_value(reply)));
    } catch (const object_lost_error&) {
      continue;
    }
  }
  return answers;
}

nb::list texts_of(const std::vector<endpoint>& workers) {
  nb::list all;
  for (const endpoint each : workers) all.append(to_string(each));
  return all;
}

nb::list free_resources() {
  nb::list all;
  for (const auto& [node, room] : ask_each_node<node_room>(port::scheduler, room_wanted{})) {
    std::map<std::string, double> amounts{{"CPU", room.available.cpus()}};
    for (const auto& [name, total] : node.resources) amounts[name] = room.available.amount(name);
    all.append(to_python(amounts));
  }
  return all;
}

nb::list list_actors() {
  nb::list all;
  for (const auto& [node, some] :
       ask_each_node<std::vector<actor_info>>(supervisor_port, actors_wanted{{}, listed_per_node_max})) {
    for (const actor_info& each : some) {
      const nb::object fields = to_python(each);
      fields["id"] = to_string(each.id);
      fields["workers"] = texts_of(each.workers);
      fields["is_of_this_job"] = each.job == current_process()->job().program;
      all.append(fields);
    }
  }
  return all;
}

nb::dict list_deployments() {
  nb::dict all;
  for (const auto& [node, some] :
       ask_each_node<std::vector<deployment_info>>(controller_port, deployments_wanted{})) {
    for (const deployment_info& each : some) {
      const nb::object fields = to_python(each.placed);
      fields["replicas"] = texts_of(each.placed.replicas);
      fields["draining"] = each.draining;
      all[to_string(each.placed.id).c_str()] = fields;
    }
  }
  return all;
}

nb::list list_applications() {
  nb::list all;
  for (const auto& [node, some] :
       ask_each_node<std::vector<application_info>>(applications_port, applications_wanted{})) {
    for (const application_info& each : some) {
      std::map<std::string, std::string> deployments;
      for (const auto& [name, id] : each.deployments.at(each.version)) deployments[name] = to_string(id);
      const nb::object fields = to_python(each);
      fields["deployments"] = to_python(deployments);
      all.append(fields);
    }
  }
  return all;
}

nb::list list_calls() {
  require_cluster();
  const job_calls job = [] {
    const without_gil released;
    return calls_of_own_job();
  }();
  nb::list all;
  for (const call_event& each : job.events) {
    const group_totals* const group = job.group(each.group);
    if (!group) continue;
    nb::dict fields;
    fields["id"] = each.id ? to_string(each.id) : "";
    fields["parent"] = each.parent ? to_string(each.parent) : "";
    fields["name"] = to_python(group->name);
    fields["kind"] = name_of(group->kind);
    fields["state"] = name_of(each.state);
    fields["worker"] = each.worker ? to_string(each.worker) : "";
    fields["started_ns"] = each.started_ns;
    fields["duration_ns"] = each.duration_ns;
    fields["attempts"] = each.attempts;
    all.append(fields);
  }
  return all;
}

nb::list list_objects() {
  nb::list all;
  for (const auto& [node, some] :
       ask_each_node<std::vector<blob_info>>(port::store, blobs_wanted{{}, listed_per_node_max})) {
    // Only an object's home knows its ref.
    for (const blob_info& each : some) {
      if (each.ref)
        all.append(
            nb::make_tuple(to_string(each.ref), each.size, to_string(node.id), to_python(each.origin)));
    }
  }
  return all;
}

endpoint own_placer() {
  return service_at(current_process()->job().program.node, port::placer);
}

object_ref reserve_group(nb::handle bundles, nb::handle options, std::string key, std::string note,
                         bool is_kept) {
  require_cluster();
  group_wanted wanted{{},
                      current_process()->job(),
                      {},
                      from_python<group_options>(options),
                      std::move(key),
                      std::move(note),
                      is_kept};
  for (const bundle_size& each : from_python<std::vector<bundle_size>>(bundles))
    wanted.bundles.push_back(make_demand(each));
  const without_gil released;
  return {current_process()->request(own_placer(), wanted)};
}

nb::list list_groups(const std::optional<std::string>& key) {
  nb::list all;
  for (const auto& [node, some] :
       ask_each_node<std::vector<listed_group>>(port::placer, groups_wanted{{}, key})) {
    for (const listed_group& each : some) all.append(to_python(each));
  }
  return all;
}

nb::dict own_call() {
  require_cluster();
  const call_facts facts = facts_of_own_call();
  auto fields = nb::borrow<nb::dict>(to_python(facts));
  fields["program"] = current_process()->job().program.packed();
  fields["actor"] = facts.actor ? to_string(facts.actor) : "";
  return fields;
}

actor_reference own_actor() {
  const object_id id = facts_of_own_call().actor;
  return {current_process()->ask<object>(id.at_owner(port::directory), reference_wanted{.id = id})};
}

}  // namespace

void bind_state(nb::module_& core) {
  core.attr("listed_per_node_max") = listed_per_node_max;
  core.def("free_resources", &free_resources);
  core.def("list_actors", &list_actors);
  core.def("list_applications", &list_applications);
  core.def("list_deployments", &list_deployments);
  core.def("list_objects", &list_objects);
  core.def("list_calls", &list_calls);
  core.def("reserve", &reserve_group);
  core.def("list_groups", &list_groups, nb::arg("key").none());
  core.def("remove_group", [](const std::string& key) {
    ask_each_node<std::monostate>(port::placer, group_removed{{}, key});
  });
  core.def("own_call", &own_call);
  core.def("own_actor", &own_actor, uses_cluster{});
}

}  // namespace troupe::python
