#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "convert/spill.hpp"
#include "convert/staging.hpp"
#include "format/bucket.hpp"
#include "format/manifest.hpp"
#include "graphengine/helpers.hpp"

namespace {

namespace fs = std::filesystem;
using namespace troupe::graph;
using namespace troupe::graph::internal;
using namespace troupe::test;
using Catch::Contains;

bucket bucket_with(const fs::path& folder, std::int64_t id) {
  const manifest stored = read_manifest(folder);
  const std::uint32_t number = bucket_of(id, stored.bucket_count());
  return {{folder / bucket_file_name(number)}, stored.layers.front().files.buckets[number]};
}

std::string text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <class T, class... Values>
std::string bytes_of(Values... values) {
  const T items[] = {static_cast<T>(values)...};
  return text_of(std::as_bytes(std::span{items}));
}

/// The stored bytes of a node's features, by id.
std::map<int, std::string> stored_features(const std::string& features) {
  const converted graph{"7,-1,0,1," + features};
  const bucket home = bucket_with(graph.path, 7);
  std::map<int, std::string> found;
  for (const auto& form : home.node_columns) found[form.feature.id] = text_of(value_of(form, 0));
  return found;
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator{folder}) names.push_back(entry.path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace

TEST_CASE("the summary counts types and gives each feature's kind, dtype and width", "[unit]") {
  const converted graph{
      "0,-1,0,1,float32,2,1,2,binary,1,abc\n"
      "1,-1,3,1,float32,3,1,2,3,float32,0,int32,2/3,1,2,3,4,5,6,7,8\n"
      "2,-1,3,1,int8,1,5\n"
      "0,2,1,1,uint8,1/0,9,1\n"
      "8,2,9,1\n"};
  CHECK(to_string(graph.summary) ==
        "3 nodes, 2 edges\n"
        "node types: 0 (1), 3 (2)\n"
        "edge types: 2 (2)\n"
        "node features: 0 (int8[1]), 0 (float32[3]), 1 (string[3]), 2 (sparse int32[2] in 3 dimensions)\n"
        "edge features: 0 (sparse uint8[1] in 1 dimension)");
  CHECK(summarize(read_manifest(graph.path)) == graph.summary);
}

TEST_CASE("features of every kind and dtype are stored exactly", "[unit]") {
  const auto [text, bytes] = GENERATE(table<std::string, std::string>({
      {"bool,4,0,1,True,false", bytes_of<bool>(0, 1, 1, 0)},
      {"int8,2,-128,+127", bytes_of<std::int8_t>(-128, 127)},
      {"int16,1,-32768", bytes_of<std::int16_t>(-32768)},
      {"int32,2, 7 ,3.0", bytes_of<std::int32_t>(7, 3)},
      {"int64,1,-9007199254740993", bytes_of<std::int64_t>(-9007199254740993)},
      {"uint8,1,255,,,", bytes_of<std::uint8_t>(255)},
      {"uint16,1,65535", bytes_of<std::uint16_t>(65535)},
      {"uint32,1,4294967295", bytes_of<std::uint32_t>(4294967295)},
      {"uint64,1,18446744073709551615", bytes_of<std::uint64_t>(-1)},
      {"float16,7,0,-2,65504,6e-8,2049,2051,inf",
       bytes_of<std::uint16_t>(0, 0xc000, 0x7bff, 1, 0x6800, 0x6802, 0x7c00)},
      {"float32,4,.5,1e3,-inf,nan", bytes_of<float>(0.5, 1000, -INFINITY, NAN)},
      {"float,2,0.1,-1e+300", bytes_of<double>(0.1, -1e300)},
      {"int16,2/2,1,2,3,4,5,6",
       bytes_of<int>(4, 2) + bytes_of<std::int64_t>(1, 2, 3, 4) + bytes_of<std::int16_t>(5, 6)},
      {"int16,1/0,9,5", bytes_of<int>(1, 1) + bytes_of<std::int64_t>(9) + bytes_of<std::int16_t>(5)},
      {"binary,1, wörld ", " wörld "},
      {R"(binary,1,a\,\,b)", "a,,b"},
      {R"(binary,1,a\\b\\,int8,0)", R"(a\\b\\)"},
      {R"(binary,1,a\\\,b\)", R"(a\\,b)"},
  }));
  CAPTURE(text);
  CHECK(stored_features("binary,0,float32,0/2,binary,1,," + text) == std::map<int, std::string>{{3, bytes}});
}

TEST_CASE("edge features stay with their edges when those are sorted", "[unit]") {
  const converted graph{"1,1,2,1,binary,1,last\n1,0,9,1\n1,0,3,1,binary,1,first\n"};
  const bucket home = bucket_with(graph.path, 1);
  REQUIRE(home.edge_columns.size() == 1);
  CHECK(std::ranges::equal(home.narrow_targets.span(0, 3), std::vector{3, 9, 2}));
  CHECK(text_of(value_of(home.edge_columns[0], 0)) == "first");
  CHECK(value_of(home.edge_columns[0], 1).empty());
  CHECK(text_of(value_of(home.edge_columns[0], 2)) == "last");
}

TEST_CASE("D10: a bad line is refused by file, line and cause, and leaves no output", "[unit]") {
  const auto [line, cause] = GENERATE(table<std::string, std::string>({
      {"1,2", "ends after field 2, where it still needs the id of the edge's target"},
      {"1;-1;0;1", "only commas"},
      {R"({"node_id": 1, "a": 1, "b": 2, "c": 3})", "looks like JSON"},
      {"-4,-1,0,1", "field 1: expected a node id"},
      {"9223372036854775808,-1,0,1", "field 1"},
      {"1,-2,0,1", "field 2"},
      {"1,-1,-1,1", "field 3: expected a node type"},
      {"1,0,-1,1", "field 3: expected the id of the edge's target"},
      {"1,0,2,-1", "weight"},
      {"1,0,2,nan", "weight"},
      {"1,0,2,", "weight"},
      {"1,0,2,1,complex64,1,1", "the dtype of feature 0"},
      {"1,0,2,1,,int8,1,1", "the dtype of feature 0"},
      {"1,0,2,1,int8,1,300", "must fit int8, found '300'"},
      {"1,0,2,1,uint8,1,-1", "must fit uint8"},
      {"1,0,2,1,int32,1,1.5", "must fit int32"},
      {"1,0,2,1,bool,1,maybe", "must fit bool"},
      {"1,0,2,1,float32,1,1e39", "must fit float32"},
      {"1,0,2,1,float64,1,1e999", "must fit float64"},
      {"1,0,2,1,float16,1,65520", "must fit float16"},
      {"1,0,2,1,int8,0,int8,2000000000,1", "ends after field 9, where feature 1 still needs values"},
      {"1,0,2,1,int8,2000000000/255,1", "still needs coordinates"},
      {"1,0,2,1,int8,-1", "a length"},
      {"1,0,2,1,binary,2,a,b", "1 after binary"},
      {"0,-1,1,1", "node 0 was given with another type at"},
      {"0,-1,0,2", "another weight"},
      {"0,-1,0,1,int8,1,2", "another feature 0"},
  }));
  const scratch_folder scratch;
  const auto input = scratch.write("in.csv", "0,-1,0,1,int8,1,1\n\n" + line + "\n");
  CHECK_THROWS_WITH(convert(input, scratch / "out"), Contains("in.csv:3: ") && Contains(cause));
  CHECK(names_in(scratch.path()) == std::vector<std::string>{"in.csv"});
}

TEST_CASE("bad options and inputs are refused by name", "[unit]") {
  CHECK_THROWS_WITH(converted("0,-1,0,1", {.format = "xml"}), Contains("no graph format 'xml'"));
  CHECK_THROWS_WITH(converted("0,-1,0,1", {.shards = -1}), Contains("shards must be"));
  CHECK_THROWS_WITH(converted("\n"), Contains("graph.csv: there are no nodes or edges"));
  CHECK_THROWS_WITH(converted("id,kind,type,weight\n0,-1,0,1\n", {.format = "edgelist"}),
                    Contains("no header"));
  CHECK_THROWS_WITH(converted("0,-1,0,1", {.text_ids = true}),
                    Contains("`text_ids` is for the format plain"));
  CHECK_THROWS_WITH(converted("0,-1", {.edgelist_options = R"({"default_weight": 1})"}),
                    Contains("'default_weight'"));
  const converted graph{"0,-1,0,1", {.format = "edgelist"}};
  CHECK_THROWS_WITH(convert(graph.path, graph.path), Contains("a troupe graph already"));
  CHECK_THROWS_WITH(convert(graph.scratch / "absent", graph.path), Contains("absent: no such file"));
  CHECK_THROWS_AS(convert(graph.scratch / "graph.csv", graph.scratch / "graph.csv/out"), troupe::input_error);
}

TEST_CASE("the same lines in any order and in any files give the same bytes", "[unit]") {
  // Node 5's edges are enough to go through a scratch file.
  std::vector<std::string> lines{"5,-1,2,5,int8,0,int8,1,4\n"};
  for (int i = 0; i < 8000; ++i) {
    lines.push_back(fmt::format("{0},-1,{1},{0},int32,1,{0}\n", i, i % 3));
    lines.push_back(fmt::format("5,{},{},1,binary,1,{}\n", i % 4, i % 50, i));
  }
  const scratch_folder out;
  for (const char* name : {"first", "second"}) {
    const scratch_folder in;
    std::string halves[2];
    for (std::size_t i = 0; i < lines.size(); ++i) halves[i % 2] += lines[i];
    in.write("a", halves[0]);
    in.write("b", halves[1]);
    const summary result = convert(in.path(), out / name);
    CHECK(result.nodes == 8000);
    CHECK(result.edges == 8000);
    std::shuffle(lines.begin(), lines.end(), std::mt19937{1});
  }
  CHECK(read_manifest(out / "first").files()[0].buckets == read_manifest(out / "second").files()[0].buckets);
}

TEST_CASE("piles that would be too large to build are divided, and lose no record", "[unit]") {
  const scratch_folder scratch;
  spill records{scratch.path(), false};
  spill::writer out{records};
  const std::string features(500, 'x');
  for (int id = 0; id < 30'000; ++id) out.add({.source = id, .target = 1, .features = features});
  out.flush();
  records.divide(200'000);
  REQUIRE(records.bucket_count() == 256);
  int in_place = 0;
  for (std::uint32_t number = 0; number < 256; ++number) {
    const std::string pile = records.take(number);
    for (std::string_view rest = pile; !rest.empty();)
      in_place += bucket_of(take_record(rest).source, 256) == number ? 1 : 0;
  }
  CHECK(in_place == 30'000);
}

TEST_CASE("of several bad lines in a large file, the first is named", "[unit]") {
  std::string text;
  for (int line = 1; line <= 1'000'000; ++line)
    text += line == 550'000 || line == 600'000 ? "1 ?  x\n" : "100 200\n";
  CHECK_THROWS_WITH(converted(text), Contains("graph.csv:550000: expected 2 cells, found 3"));
}

TEST_CASE("converting replaces an empty folder or an earlier graph, and nothing else", "[unit]") {
  const converted graph{"0,-1,0,1"};
  const auto input = graph.scratch.write("two.csv", "0,-1,0,1\n1,-1,0,1\n");
  const auto nodes_stored = [&] { return summarize(read_manifest(graph.path)).nodes; };

  SECTION("a graph, also a damaged one, and after a conversion that was killed") {
    fs::resize_file(graph.path / manifest_file_name, 0);
    fs::create_directories(graph.scratch / ".graph.troupe-staging/scratch/0");
    convert(input, graph.path / "");
    CHECK(nodes_stored() == 2);
    CHECK(names_in(graph.scratch.path()) == std::vector<std::string>{"graph", "graph.csv", "two.csv"});
  }
  SECTION("an empty folder") {
    fs::create_directory(graph.scratch / "empty");
    CHECK(convert(input, graph.scratch / "empty").nodes == 2);
  }
  SECTION("not if the input is bad") {
    CHECK_THROWS(convert(graph.scratch.write("bad.csv", "1,-1,0,1\nx"), graph.path));
    CHECK(nodes_stored() == 1);
  }
  SECTION("not if the graph has company") {
    const auto notes = graph.scratch.write("graph/notes.txt", "mine");
    CHECK_THROWS_WITH(convert(input, graph.path), Contains("notes.txt in it is no part of a troupe graph"));
    CHECK(read_file(notes) == "mine");
  }
  SECTION("not a file, nor a folder that only looks like a graph") {
    CHECK_THROWS_WITH(convert(input, input), Contains("not a folder"));
    const scratch_folder other;
    other.write(manifest_file_name, "somebody's own file");
    CHECK_THROWS_WITH(convert(input, other.path()), Contains("not a troupe graph"));
  }
  SECTION("not while another conversion is writing it") {
    const staging other{graph.path};
    CHECK_THROWS_WITH(convert(input, graph.path), Contains("another conversion"));
    CHECK(fs::exists(other.graph()));
  }
}

TEST_CASE("a change to any byte of a file, or to its size, is refused by name", "[unit]") {
  const converted graph{"7,-1,0,1,float32,1,2\n7,0,7,1\n"};
  const std::string name = GENERATE(std::string{manifest_file_name}, bucket_file_name(bucket_of(7, 64)));
  const std::string intact = read_file(graph.path / name);
  const auto error_with = [&](const std::string& content) -> std::string {
    fs::remove(graph.path / name);
    graph.scratch.write("graph/" + name, content);
    try {
      info(graph.path, {.check = true});
      return "";
    } catch (const troupe::input_error& refusal) {
      return refusal.what();
    }
  };

  std::size_t refused = 0;
  for (std::size_t i = 0; i < intact.size(); ++i) {
    std::string changed = intact;
    changed[i] ^= 1;
    refused += error_with(changed).find(name) != std::string::npos ? 1 : 0;
  }
  CHECK(refused == intact.size());
  for (const std::size_t size : {std::size_t{0}, std::size_t{64}, intact.size() - 1}) {
    CHECK_THAT(error_with(intact.substr(0, size)), Contains(name + ": the file is truncated"));
  }
  CHECK_THAT(error_with(intact + "x"), Contains(name + ": the file is corrupted"));
  CHECK_THAT(error_with(std::string{intact}.replace(8, 1, "\3")),
             Contains(name + ": the file has format version 3"));
  CHECK(error_with(intact).empty());
}
