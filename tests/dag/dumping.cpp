#include <catch2/catch.hpp>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "dag/drawn.hpp"
#include "dag/two_models.hpp"
#include "execution/program.hpp"
#include "graph/stored_graph.hpp"
#include "troupe/detail/dump.hpp"

using namespace troupe;
using namespace troupe::test;
using Catch::Contains;
using detail::call_timing;
using detail::dump;
namespace dag = detail::dag;

namespace {

detail::job_record record_of(const std::string& key, const any_plan& ran) {
  return {key, dag::encode_stages(detail::inside_of(ran).stages()).record.bytes};
}

template <class T>
detail::job_record record(const std::string& key, const T& contents) {
  return {key, detail::encode(contents).bytes};
}

/// What a job leaves after running `m1_output` without finishing, and then the whole DAG.
std::vector<detail::job_record> two_model_records(const std::vector<call_timing>& timings) {
  const two_models graph;
  return {record_of("graph/a", optimize(graph.m1_output)), record_of("graph/b", optimize(graph.dag)),
          record("run/b", timings)};
}

const std::vector<call_timing> good_run{{.node = "0000aaaa", .duration_ns = 41'000, .attempts = 1},
                                        {.node = "0000bbbb", .duration_ns = 2'500'000, .attempts = 1},
                                        {.node = "0000cccc", .duration_ns = 999'900'000, .attempts = 1}};

struct future_record {
  int version = 2;
};

}  // namespace

TEST_CASE("dump draws the last graph as executed, or the graph, stage and root asked for", "[unit]") {
  const auto records = two_model_records(good_run);
  const std::string executed = dump(records, {});
  CHECK(parsed(executed) == counts{9, 10});
  CHECK_THAT(executed, Contains("3 calls on 3 nodes") && Contains("41 µs on 0000aaaa") &&
                           Contains("2.5 ms on 0000bbbb") && Contains("1.00 s on 0000cccc"));
  CHECK(dump(records, {.drawing = {.stage = "built"}}) == to_dot(two_models{}.dag));
  CHECK_THAT(dump(records, {.graph = 1}), Contains("no finished call") && !Contains("combine"));
  CHECK_THAT(dump(records, {.format = "json"}), Contains(R"("duration_ns": 41000)"));

  const std::string part = dump(records, {.drawing = {.root = "m1_output"}});
  CHECK(parsed(part) == counts{4, 3});
  CHECK_THAT(part, Contains("41 µs on 0000aaaa") && !Contains("0000bbbb"));
}

TEST_CASE("dump shows failures, retries and calls that never ran", "[unit]") {
  const auto records =
      two_model_records({good_run[0], {.node = "0000bbbb", .attempts = 3, .failure = "it broke"}, {}});
  CHECK_THAT(dump(records, {.format = "svg"}),
             Contains("✗ failed, 2 retries") && Contains("it broke") && Contains("not run"));
}

TEST_CASE("the executed stage shows bytes on edges, and the chain of calls that took longest", "[unit]") {
  std::vector<call_timing> run = good_run;
  run[0].result_bytes = 16'000'000;
  const auto records = two_model_records(run);
  CHECK_THAT(dump(records, {}), Contains("label=\" 16 MB\"") && Contains("critical path"));
  std::vector<std::string> critical;
  const auto drawn = nlohmann::json::parse(dump(records, {.format = "json"}));
  for (const auto& each : drawn["nodes"]) {
    if (each.contains("critical")) critical.push_back(each["name"]);
  }
  CHECK(critical == std::vector<std::string>{"forward", "combine"});
}

TEST_CASE("two jobs are compared in structure and in time", "[unit]") {
  std::vector<call_timing> slower = good_run;
  slower[0].duration_ns *= 3;
  CHECK_THAT(dump_against(two_model_records(slower), {}, two_model_records(good_run), "job 1"),
             Contains("compared with job 1") && Contains("nothing changed in structure") &&
                 Contains("took 41 µs before, now 3.0 × slower"));
  const std::vector fused{record_of("graph/a", optimize(chain(3)))};
  const std::vector apart{record_of("graph/a", optimize(chain(3), {.disable = {"fuse"}}))};
  CHECK_THAT(dump_against(fused, {}, apart, "job 1"), Contains("1 added, 3 removed"));
  CHECK_THAT(dump_report(apart, {}), Contains("fuse disabled by option"));
}

TEST_CASE("a graph's key depends on its stages, and not on how long its passes took", "[unit]") {
  const auto key_of = [](const any_plan& made) {
    return dag::encode_stages(detail::inside_of(made).stages()).hash;
  };
  CHECK(key_of(optimize(chain(3))) == key_of(optimize(chain(3))));
  CHECK(key_of(optimize(chain(3))) != key_of(optimize(chain(3), {.disable = {"place"}})));
}

TEST_CASE("dump shows the figures of a plan's operators", "[unit]") {
  dag::graph plan{.title = "plan"};
  plan.add({.kind = dag::vertex_kind::dataset_operator, .name = "range"});
  dag::run_figures figures{.note = "2708 rows"};
  for (const call_timing& each : {good_run[1], good_run[0], good_run[1]}) figures.add(each);
  CHECK_THAT(dump({{"graph/a", dag::encode_stages(dag::run_passes(plan)).record.bytes},
                   {"run/a", dag::encode_figures({figures}).bytes}},
                  {}),
             Contains("3 calls, 5.04 ms on 0000aaaa, 0000bbbb") && Contains("2708 rows"));
}

TEST_CASE("dump lists the valid choices, and refuses records that it cannot read", "[unit]") {
  const auto records = two_model_records(good_run);
  CHECK_THROWS_WITH(dump(records, {.graph = 3}), Contains("1 (m1_output), 2 (combine)"));
  CHECK_THROWS_AS(dump(records, {.graph = 0}), input_error);
  CHECK_THROWS_WITH(dump(records, {.drawing = {.root = "m3"}}), Contains("m1_output, forward, combine"));
  CHECK_THROWS_WITH(
      dump(records, {.drawing = {.stage = "planned"}}),
      Contains("built, merge_duplicates, fold_constants, prune, fuse, place, optimized, executed"));
  CHECK_THROWS_WITH(dump(records, {.format = "gif"}), Contains("dot, svg, png, json, html"));
  CHECK_THROWS_WITH(dump({}, {}), Contains("ran no graph"));
  CHECK_THROWS_WITH(dump({record("graph/a", future_record{})}, {}), Contains("format version 2"));
  CHECK_THROWS_WITH(dump(two_model_records({good_run[0]}), {}), Contains("damaged"));
}

TEST_CASE("TROUPE_DUMP receives every stage of a graph that runs") {
  const scratch_folder folder;
  const auto file_ending = [&](std::string_view ending) {
    for (const auto& entry : std::filesystem::directory_iterator{folder / "new"}) {
      if (entry.path().string().ends_with(ending)) return read_file(entry.path());
    }
    return std::string{};
  };
  const node<int> root = task<add>({.node = this_node()}).bind(1, 2).name("../sum");
  setenv("TROUPE_DUMP", (folder / "new").c_str(), 1);
  root.execute();
  unsetenv("TROUPE_DUMP");

  CHECK(file_ending(".built.dot") == to_dot(root));
  CHECK_THAT(file_ending(".fuse.svg"), Contains("fuse changed nothing"));
  CHECK_THAT(file_ending(".report.txt"), Contains("not folded"));
  CHECK_THAT(file_ending(".built.svg"), Contains("add(1, 2)"));
  REQUIRE(eventually(
      [&] { return root.execute().get(wait_limit) == 3 && !file_ending(".executed.svg").empty(); }));
  CHECK_THAT(file_ending(".executed.dot"), Contains("s on " + this_node()));
  CHECK_THAT(file_ending(".html"), Contains("fold_constants"));
}
