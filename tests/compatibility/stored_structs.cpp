// Structs are stored by the names of their fields, and one that is renamed would quietly read as its default.
// So these names stay, and more may follow them. Enums are stored by number.

#include <catch2/catch.hpp>

#include "actors/messages/applications.hpp"
#include "base/machine/home.hpp"
#include "data/execution/pipeline_record.hpp"
#include "graphengine/shards/loaded_record.hpp"
#include "head/job_history.hpp"
#include "protocol/messages/durability.hpp"
#include "protocol/messages/events.hpp"
#include "protocol/messages/names.hpp"
#include "protocol/messages/scheduling.hpp"
#include "services/cache/cache_folder.hpp"
#include "shards/version_watch.hpp"
#include "troupe/detail/dag/graph.hpp"
#include "troupe/report.hpp"

namespace troupe::detail {
namespace {

template <class Stored>
void check_fields(const std::string& names) {
  CHECK(std::ranges::count(field_names<Stored>, ',') == field_count<Stored>);
  CHECK_THAT(std::string{field_names<Stored>}, Catch::StartsWith(names + ','));
}

void check_numbered_in_order(auto first, auto... others) {
  int next = static_cast<int>(first);
  for (const int each : {static_cast<int>(others)...}) CHECK(each == ++next);
}

TEST_CASE("the head's members, names, recovery specs and running jobs keep their fields", "[unit]") {
  check_fields<endpoint>("node,index");
  check_fields<object_id>("creator,serial");
  check_fields<member>("id,address,head,cpus,resources,store_bytes,machine,pid,host,is_draining");
  check_fields<scoped_name>("job,name_space,name");
  check_fields<name_holder>("id,label,traits");
  check_fields<recovery_spec>("name,holder,title,host,codicil,code,job_node");
  check_fields<code_bundle>(
      "executable,arguments,environment,folder,job_folder,files,max_cpus,attached,command,libraries,owner,"
      "will");
  check_fields<shipped_file>("hash,size");
  check_fields<library>("name,file");
  check_fields<job_progress>("node,has_started,is_cancelled,end,present_at,restarts,restart");
  check_fields<restart_spec>("code,near,max_restarts");
  check_fields<program_ended>("name,status,reason,at_ns,with_node");
  CHECK(static_cast<int>(supervisor_port) == 6);
  CHECK(static_cast<int>(applications_port) == 15);
}

TEST_CASE("a served graph's catalog keeps its fields", "[unit]") {
  using namespace graph::internal;
  check_fields<served_entry>("version,current,starting");
  check_fields<catalog>("layout,stored,timeout_ms,is_direct,cache_bytes");
  check_fields<shard_layout>("folder,layers,shard_count,servers,ships,name,instance");
  check_fields<manifest>("layers,shards,greatest_target,schema");
  check_fields<layer>("files,records,node_strata,edge_strata");
  check_fields<layer_files>("generation,buckets");
  check_fields<fingerprint>("size,checksum");
  check_fields<stratum>("type,bucket,first_entry,entries,count,weight");
  check_fields<graph::summary>(
      "nodes,edges,node_types,edge_types,node_features,edge_features,temporal,has_names,has_ids_per_type,"
      "undirected,times");
  check_fields<graph::type_info>(
      "type,count,name,features,source_type,target_type,has_text_ids,weight_column,time_column");
  check_fields<graph::feature_info>("id,kind,type,dimensions,width,versioned,name,is_scalar");
}

TEST_CASE("cached results and durable actors keep their fields", "[unit]") {
  check_fields<cache_folder::header>("key,target,size,checksum,duration_ns");
  check_fields<cache_key>("function,type,version,arguments");
  check_fields<durable_spec>("save,restore");
  using stored_reply = std::tuple<endpoint, std::uint64_t, reply_status, buffer, std::vector<object>>;
  STATIC_REQUIRE(std::same_as<troupe::codec<kept_reply>::parts, stored_reply>);
}

TEST_CASE("a job's events keep their fields", "[unit]") {
  check_fields<event_list>("events,links,listed");
  check_fields<group_totals>(
      "id,kind,name,site,scope,cpus,submitted,succeeded,failed,cancelled,not_run,retries,run_ns,waited_ns,"
      "queued_ns,"
      "result_bytes,first_ns,durations,nodes,edges,notable");
  check_fields<group_edge>("from,role,count,bytes");
  check_fields<duration_histogram>("first,counts");
  check_fields<call_failure>("id,name,site,worker,ended_ns,attempts,message");
  // These two are stored as their bytes.
  CHECK(field_names<call_event> ==
        "id,parent,last_input,group,last_input_group,submitted_ns,ready_ns,started_ns,duration_ns,retried_ns,"
        "waited_ns,"
        "fetch_us,setup_us,worker,result_bytes,attempts,state,unused,");
  CHECK(field_names<call_link> == "from,to,from_group,role,");
  check_numbered_in_order(0, call_state::failed, call_state::cancelled, call_state::not_run,
                          call_state::waiting, call_state::running, call_state::interrupted);
  check_numbered_in_order(0, event_kind::method, event_kind::span, event_kind::actor, event_kind::deployment,
                          event_kind::put, event_kind::wait, event_kind::worker_start);
  check_numbered_in_order(0, link_role::callee, link_role::after, link_role::nested, link_role::returned,
                          link_role::started, link_role::alias);
}

TEST_CASE("a job's records keep their fields", "[unit]") {
  check_fields<dag::edge>("from,label,role,position");
  check_fields<dag::origin>("name,function,source");
  check_fields<dag::run_figures>("nodes,calls,duration_ns,result_bytes,retries,failures,note,error,parts");
  check_fields<call_timing>("node,started_ns,duration_ns,result_bytes,attempts,failure,laps,is_unfinished");
  check_fields<fused_stage>("duration_ns,result_bytes");
  check_fields<pass_report>("name,status,disabled_by,duration_ns,added,removed,replaced,changed,near_misses");
  check_fields<near_miss>("node,reason");
  check_fields<datasets::pipeline_record>("version,title,is_open,recorded_ns,stats,windows");
  check_fields<data::run_stats>("stages,seconds,waiting_seconds,budget_bytes,bottleneck");
  check_fields<data::stage_stats>("name,tasks,seconds,rows,bytes,window_rows,window_bytes,spilled_bytes");
  check_fields<graph::internal::loaded_record>("version,folder,shards");
  using enum dag::vertex_kind;
  check_numbered_in_order(0, item, task, actor, deployment, method, deployed_function, dataset_operator,
                          constant, outputs);
  check_numbered_in_order(0, pass_status::changed_nothing, pass_status::disabled);
}

TEST_CASE("the database of a shared home stays where it was", "[unit]") {
  CHECK(default_local_folder("/nowhere/ada/troupe", 1000) == "/var/tmp/troupe-1000-1ddffeb9fe6a0c0e");
}

}  // namespace
}  // namespace troupe::detail
