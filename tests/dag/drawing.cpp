#include <catch2/catch.hpp>
#include <thread>

#include "dag/drawn.hpp"
#include "dag/two_models.hpp"

using namespace troupe;
using namespace troupe::test;
using Catch::Contains;
using Catch::StartsWith;
namespace dag = detail::dag;

namespace {

std::vector<std::string> names_in(const any_node& root) {
  std::vector<std::string> names;
  for (const dag::vertex& each : dag::flatten(*detail::inside_of(root)).vertices) names.push_back(each.name);
  return names;
}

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
  const std::string as = GENERATE("dot", "svg", "json");
  const std::string first = rendered(two_models{}.dag, as);
  std::vector<std::string> others(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(others.size());
    for (std::string& other : others) {
      threads.emplace_back([&] {
        rendered(chain(3), "svg");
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
  CHECK(parsed(to_dot(root, {.expand = true})) == counts{5, 5});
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
      {"]]", ">]]<", "]]"},
      {"Ж 模型 نموذج 🙂", ">Ж 模型 نموذج 🙂<", "Ж 模型 نموذج 🙂"},
      {"bad\xff\xc3(", ">bad��(<", "bad��("},
      {std::string{"nul\0\x1b", 5}, ">nul␀␛<", R"(nul\u0000\u001b)"},
      {std::string(100'000, 'w'), ">" + std::string(80, 'w') + "…<", std::string(100'000, 'w')},
  }));
  auto [x] = inputs<int>();
  const auto root = task<add>().bind(named(text, x), 1).name(text);
  CHECK(parsed(to_dot(root)) == counts{3, 2});
  // As the title, the node's name and the edge's label.
  CHECK(occurrences(rendered(root, "svg"), in_svg) == 3);
  CHECK(occurrences(rendered(root, "json"), in_json) == 3);
  CHECK(occurrences(rendered(root, "html"), "</script>") == 2);
  CHECK_THAT(rendered(root, "png"), StartsWith("\x89PNG"));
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

TEST_CASE("a chain of 100,000 is drawn collapsed, or in full as DOT, or around one node", "[unit]") {
  const scratch_folder folder;
  const node<int> root = chain(100'000);
  CHECK_THAT(rendered(root, "svg"), Contains("add × 100,000"));
  CHECK_THROWS_WITH(save_drawing(root, folder.write("a.svg", "kept"), {.expand = true}),
                    Contains("100002 nodes is too large"));
  CHECK(read_file(folder / "a.svg") == "kept");
  CHECK(occurrences(to_dot(root, {.expand = true}), " -> ") == 100'001);
  const std::string near = to_dot(root, {.around = "add_500", .depth = 2});
  CHECK(parsed(near) == counts{5, 4});
  CHECK_THAT(near, Contains("add_498") && Contains("add_502") && Contains("1 more edge"));
}

TEST_CASE("calls bound on one line collapse, in layers and side by side too", "[unit]") {
  CHECK(parsed(to_dot(chain(2))) == counts{3, 3});
  CHECK(parsed(to_dot(chain(3).name("last"))) == counts{4, 4});
  CHECK(parsed(to_dot(chain(10))) == counts{3, 3});
  auto [x] = inputs<int>();
  std::vector<node<int>> branches;
  node<int> layered = x;
  for (int round = 0; round < 50; ++round) {
    layered = task<add>().bind(layered, round);
    layered = task<combine>().bind(layered, x, 1);
    branches.push_back(task<add>().bind(x, round));
  }
  CHECK(parsed(to_dot(layered)) == counts{4, 5});
  CHECK_THAT(rendered(layered, "svg"), Contains("add × 50") && Contains("combine × 50"));
  CHECK(parsed(to_dot(outputs(branches))) == counts{4, 3});
  CHECK(occurrences(rendered(layered, "json"), R"("kind": "task")") == 100);
}

TEST_CASE("a diff shows fifty products becoming one constant, or says that the pass was off", "[unit]") {
  auto [x] = inputs<int>("x");
  const node<int> a = constant(1).name("a");
  node<int> c = a;
  for (int round = 0; round < 50; ++round) c = task<add>({.pure = true}).bind(c, a);
  const auto dag = task<combine>().bind(c, x, 0);

  const std::string diff = to_dot(dag, {.stage = "fold_constants", .diff = true});
  CHECK(parsed(diff).first == 6);
  CHECK_THAT(diff, Contains("1 added, 50 removed") && Contains("add × 50") && Contains("− removed") &&
                       Contains("becomes"));
  CHECK_THAT(to_dot(dag, {.diff = true}), Contains("compared with built: 1 added, 51 removed"));
  CHECK_THAT(rendered(optimize(dag), "json"), Contains(R"("name": "add_7")") && Contains("drawing.cpp:"));
  CHECK(parsed(to_dot(optimize(dag), {.root = "add_7"})) == counts{1, 0});

  const plan unfolded = optimize(dag, {.disable = {"fold_constants"}});
  CHECK_THAT(to_dot(unfolded, {.stage = "fold_constants", .diff = true}),
             Contains("fold_constants disabled by option") && Contains("nothing changed"));
  CHECK_THAT(to_dot(unfolded), Contains("disabled by option: fold_constants"));
  CHECK_THAT(to_dot(task<add>().bind(1, 2), {.stage = "fold_constants"}),
             Contains("not folded: `add` is not marked pure"));
}
