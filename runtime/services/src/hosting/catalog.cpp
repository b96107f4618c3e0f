#include "services/hosting/catalog.hpp"

#include "cache/result_cache.hpp"
#include "directory/directory.hpp"
#include "explainer/explainer.hpp"
#include "head/credential_issuer.hpp"
#include "head/drainer.hpp"
#include "head/job_manager.hpp"
#include "head/member_store.hpp"
#include "head/relay.hpp"
#include "launch/launcher.hpp"
#include "names/registry.hpp"
#include "runner/runner.hpp"
#include "scheduling/placer.hpp"
#include "scheduling/scheduler.hpp"
#include "services/membership/membership_agent.hpp"
#include "store/spiller.hpp"
#include "store/store.hpp"

namespace troupe::detail {

using enum service_host::pace;

namespace {

template <class Service, class... Arguments>
void add(service_host& host, port at, service_host::pace speed, Arguments&&... arguments) {
  host.add(at, speed, [&](outbox& out) {
    return std::make_unique<Service>(out, std::forward<Arguments>(arguments)...);
  });
}

}  // namespace

void add_node_services(service_host& host, const node_setup& node) {
  add<scheduler>(host, port::scheduler, quick, node.self, node.gpus);
  add<placer>(host, port::placer, quick);
  add<directory>(host, port::directory, quick, node.self.store_bytes);
  add<store>(host, port::store, quick, node.store, store::tuning{});
  add<spiller>(host, port::spiller, blocking, node.store, node.spill_folder);
  add<runner>(host, port::runner, quick, node.extended.make_queues, true);
  add<explainer>(host, port::explainer, quick, node.extended.ports());
  for (const auto& [at, make] : node.extended.services) host.add(at, quick, make);
  add<launcher>(host, port::launcher, blocking, node.processes, node.folder.value_or(""), node.memory_limit,
                node.self.cpus, node.start_worker_thread);
  if (node.self.head) add<result_cache>(host, port::cache, blocking, node.store);
  if (!node.folder || !node.self.head) add<registry>(host, port::registry, quick);
  if (!node.folder) add<membership_agent>(host, port::membership_agent, quick, node.self.id, nullptr);
}

void add_head_services(service_host& host, head_state& made, const head_setup& head) {
  database::check_or_create(head.database);
  const auto announce = [tell = head.tell](const states_changed& news) {
    for (const port each : {port::jobs, port::registry, port::drainer}) tell(each, news);
  };
  made.members_on_disk = std::make_shared<member_store>(
      head.database, head.self, member_store::effects{head.expel, announce, head.start_anew});
  add<membership>(host, port::membership, blocking, *made.members_on_disk);
  add<drainer>(host, port::drainer, quick, head.extensions);
  add<relay>(host, port::relay, quick);
  add<job_manager>(host, port::jobs, blocking, head.database, head.folder / "restarts",
                   [identity_at = head.identity_at](node_id node) { return identity_at(node).name; });
  add<registry>(host, port::registry, blocking, head.database, head.folder / "wills");
  host.add(port::credential_issuer, blocking, [&](outbox& out) {
    auto issuer = std::make_unique<credential_issuer>(out, head.database, head.authority, head.identity_at,
                                                      head.linked_nodes);
    made.revoked = issuer->revoked();
    return issuer;
  });
}

}  // namespace troupe::detail
