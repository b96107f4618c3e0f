#include <graphviz/cgraph.h>

#include <catch2/catch.hpp>
#include <cstdlib>
#include <thread>

#include "dag/two_models.hpp"
#include "records/stored_graph.hpp"
#include "support/helpers.hpp"
#include "troupe/detail/dag/render.hpp"
#include "troupe/detail/dump.hpp"

using namespace troupe;
using namespace troupe::test;
using Catch::Contains;
using Catch::StartsWith;
using detail::call_timing;
using detail::dump;
namespace dag = detail::dag;

namespace {

using counts = std::pair<int, int>;

/// Nodes and edges, as Graphviz's own parser counts them.
counts parsed(const std::string& dot) {
  const std::unique_ptr<Agraph_t, decltype(&agclose)> graph{agmemread(dot.c_str()), &agclose};
  REQUIRE(graph);
  return {agnnodes(graph.get()), agnedges(graph.get())};
}

int occurrences(std::string_view text, std::string_view part) {
  int count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

std::string rendered(const any_node& root, dag::format as) {
  return dag::render(dag::flatten(*root.checked()), as);
}

std::vector<std::string> names_in(const any_node& root) {
  std::vector<std::string> names;
  for (const dag::vertex& each : dag::flatten(*root.checked()).vertices) names.push_back(each.name);
  return names;
}

template <class T>
detail::job_record record(const std::string& key, const T& contents) {
  return {key, detail::encode(contents).bytes};
}

/// What a job leaves after running `m1_output` without finishing, and then the whole DAG.
std::vector<detail::job_record> two_model_records(const std::vector<call_timing>& timings) {
  const two_models graph;
  return {{"graph/a", dag::encode_graph(dag::flatten(*graph.m1_output.checked())).bytes},
          {"graph/b", dag::encode_graph(dag::flatten(*graph.dag.checked())).bytes},
          record("run/b", timings)};
}

const std::vector<call_timing> good_run{{.node = "0000aaaa", .duration_ns = 41'000, .attempts = 1},
                                        {.node = "0000bbbb", .duration_ns = 2'500'000, .attempts = 1},
                                        {.node = "0000cccc", .duration_ns = 999'900'000, .attempts = 1}};

struct future_record {
  int version = 2;
};

float first_of(const tensor<float>& numbers, const std::string& /*note*/) {
  return numbers.values()[0];
}

}  // namespace

TEST_CASE("the two-model DAG is drawn with 9 nodes and 10 edges, and m1_output with 4 and 3", "[unit]") {
  const two_models graph;
  CHECK(parsed(to_dot(graph.dag)) == counts{9, 10});
  CHECK(parsed(to_dot(graph.m1_output)) == counts{4, 3});
  CHECK(occurrences(to_dot(graph.dag), "label=kwargs_output") == 1);
  CHECK_THAT(to_dot(graph.dag), Contains("model(2) × 2 replicas") && Contains("two_models.hpp:"));
}

TEST_CASE("a drawing does not depend on what was bound or drawn before it, or meanwhile", "[unit]") {
  const auto as = GENERATE(dag::format::dot, dag::format::svg, dag::format::json);
  const std::string first = rendered(two_models{}.dag, as);
  std::vector<std::string> others(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(others.size());
    for (std::string& other : others) {
      threads.emplace_back([&] {
        rendered(chain(3), dag::format::svg);
        other = rendered(two_models{}.dag, as);
      });
    }
  }
  CHECK(others == std::vector(4, first));
}

TEST_CASE("nodes are named after their functions, and a chosen name beats a default one", "[unit]") {
  using names = std::vector<std::string>;
  CHECK(names_in(two_models{}.dag) == names{"model", "model_1", "input", "input[0]", "input[1]", "input[2]",
                                            "m1_output", "forward", "combine"});
  const node<int> shared = chain(2);
  const node<int> root = task<add>().bind(shared, shared).name("add_1");
  CHECK(names_in(root) == names{"input", "input[0]", "add", "add_2", "add_1"});
  CHECK(parsed(to_dot(root)) == counts{5, 5});
}

TEST_CASE("a large constant is drawn as its dtype and shape", "[unit]") {
  const auto root = task<first_of>().bind(tensor<float>::zeros({300, 200}), named("note", "hi"));
  CHECK_THAT(to_dot(root), Contains("first_of(float32[300, 200], note=\"hi\")"));
}

TEST_CASE("a user's text stays text in every format", "[unit]") {
  const auto [text, in_svg, in_json] = GENERATE(table<std::string, std::string, std::string>({
      {R"(say "hi")", ">say &quot;hi&quot;<", R"(say \"hi\")"},
      {R"(\N \G \n\)", R"(>\N \G \n\<)", R"(\\N \\G \\n\\)"},
      {R"(\"]; a; [")", R"(>\&quot;]; a; [&quot;<)", R"(\\\"]; a; [\")"},
      {"up\r\n\ndown", ">down<", R"(up\r\n\ndown)"},
      {"<script>alert(1)</script>", ">&lt;script&gt;alert(1)&lt;/script&gt;<", "<script>"},
      {"&amp; &#65; ]]>", ">&amp;amp; &amp;#65; ]]&gt;<", "&amp; &#65; ]]>"},
      {"Ж 模型 نموذج 🙂", ">Ж 模型 نموذج 🙂<", "Ж 模型 نموذج 🙂"},
      {"bad\xff\xc3(", ">bad��(<", "bad��("},
      {std::string{"nul\0\x1b", 5}, ">nul␀␛<", R"(nul\u0000\u001b)"},
      {std::string(100'000, 'w'), ">" + std::string(80, 'w') + "…<", std::string(100'000, 'w')},
  }));
  auto [x] = inputs<int>();
  const auto root = task<add>().bind(named(text, x), 1).name(text);
  CHECK(parsed(to_dot(root)) == counts{3, 2});
  // As the title, the node's name and the edge's label.
  CHECK(occurrences(rendered(root, dag::format::svg), in_svg) == 3);
  CHECK(occurrences(rendered(root, dag::format::json), in_json) == 3);
  CHECK_THAT(rendered(root, dag::format::png), StartsWith("\x89PNG"));
}

TEST_CASE("save_drawing writes the format that the extension names", "[unit]") {
  const scratch_folder folder;
  const two_models graph;
  for (const auto* name : {"a.dot", "a.SVG", "a.png"}) save_drawing(graph.dag, folder / name);
  CHECK(read_file(folder / "a.dot") == to_dot(graph.dag));
  CHECK(occurrences(read_file(folder / "a.SVG"), R"(class="node")") == 9);
  CHECK_THAT(read_file(folder / "a.png"), StartsWith("\x89PNG"));

  CHECK_THROWS_WITH(save_drawing(graph.dag, folder / "a.pdf"), Contains("dot, svg, png, json"));
  CHECK_THROWS_WITH(save_drawing(graph.dag, folder / "a"), Contains("needs an extension"));
  CHECK_THROWS_WITH(save_drawing(graph.dag, folder / "no/a.dot"), Contains("no/a.dot: No such file"));
}

TEST_CASE("a graph too large for a picture is refused, and still written as DOT", "[unit]") {
  const scratch_folder folder;
  const node<int> root = chain(100'000);
  CHECK_THROWS_WITH(save_drawing(root, folder.write("a.svg", "kept")), Contains("100002 nodes is too large"));
  CHECK(read_file(folder / "a.svg") == "kept");
  CHECK(occurrences(to_dot(root), " -> ") == 100'001);
}

TEST_CASE("dump draws the last graph as executed, or the graph, stage and root asked for", "[unit]") {
  const auto records = two_model_records(good_run);
  const std::string executed = dump(records, {});
  CHECK(parsed(executed) == counts{9, 10});
  CHECK_THAT(executed, Contains("3 calls on 3 nodes") && Contains("41 µs on 0000aaaa") &&
                           Contains("2.5 ms on 0000bbbb") && Contains("1.00 s on 0000cccc"));
  CHECK(dump(records, {.stage = "built"}) == to_dot(two_models{}.dag));
  CHECK_THAT(dump(records, {.graph = 1}), Contains("no finished call") && !Contains("combine"));
  CHECK_THAT(dump(records, {.format = "json"}), Contains(R"("duration_ns": 41000)"));

  const std::string part = dump(records, {.root = "m1_output"});
  CHECK(parsed(part) == counts{4, 3});
  CHECK_THAT(part, Contains("41 µs on 0000aaaa") && !Contains("0000bbbb"));
}

TEST_CASE("dump shows failures, retries and calls that never ran", "[unit]") {
  const auto records =
      two_model_records({good_run[0], {.node = "0000bbbb", .attempts = 3, .failed = true}, {}});
  CHECK_THAT(dump(records, {.format = "svg"}), Contains("✗ failed, 2 retries") && Contains("did not run"));
}

TEST_CASE("dump shows the figures of a plan's operators", "[unit]") {
  dag::graph plan{.title = "plan"};
  plan.add({.kind = dag::vertex_kind::dataset_operator, .name = "range"});
  dag::run_figures figures{.note = "2708 rows"};
  for (const call_timing& each : {good_run[1], good_run[0], good_run[1]}) figures.add(each);
  CHECK_THAT(
      dump({{"graph/a", dag::encode_graph(plan).bytes}, {"run/a", dag::encode_figures({figures}).bytes}}, {}),
      Contains("3 calls, 5.04 ms on 0000aaaa, 0000bbbb") && Contains("2708 rows"));
}

TEST_CASE("dump lists the valid choices, and refuses records that it cannot read", "[unit]") {
  const auto records = two_model_records(good_run);
  CHECK_THROWS_WITH(dump(records, {.graph = 3}), Contains("1 (m1_output), 2 (combine)"));
  CHECK_THROWS_AS(dump(records, {.graph = 0}), input_error);
  CHECK_THROWS_WITH(dump(records, {.root = "m3"}), Contains("m1_output, forward, combine"));
  CHECK_THROWS_WITH(dump(records, {.stage = "planned"}), Contains("built, executed"));
  CHECK_THROWS_WITH(dump(records, {.format = "gif"}), Contains("dot, svg, png, json"));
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
  CHECK_THAT(file_ending(".built.svg"), Contains("add(1, 2)"));
  REQUIRE(
      eventually([&] { return root.execute().get(patience) == 3 && !file_ending(".executed.svg").empty(); }));
  CHECK_THAT(file_ending(".executed.dot"), Contains("s on " + this_node()));
}
