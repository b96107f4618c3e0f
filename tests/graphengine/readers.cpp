#include <fmt/core.h>

#include "format/manifest.hpp"
#include "graphengine/helpers.hpp"

namespace {

using namespace troupe::graph;
using namespace troupe::test;
using Catch::Contains;
using strings = std::vector<std::string>;

/// Equal for two inputs only if they give the same files.
std::vector<std::uint64_t> checksums(const std::filesystem::path& folder) {
  std::vector<std::uint64_t> all;
  const internal::manifest stored = internal::read_manifest(folder);
  for (const internal::fingerprint& each : stored.layers.at(0).files.buckets) all.push_back(each.checksum);
  return all;
}

template <class T>
std::string npy(std::string_view type, std::string_view shape, const std::vector<T>& elements,
                bool by_columns = false) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({})}}\n", type,
                                         by_columns ? "True" : "False", shape);
  return std::string{"\x93NUMPY\x01\x00", 8} + static_cast<char>(header.size()) + '\0' + header +
         std::string{reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(T)};
}

const std::string three_nodes = "1,-1,0,1\n2,-1,0,1\n3,-1,0,1\n";

}  // namespace

TEST_CASE("an edge list gives the same graph however it was saved", "[unit]") {
  const std::string saved =
      GENERATE("1 2 0.5\n2 3 4\n", "1\t2\t0.5\r\n2\t3\t4",
               "\xEF\xBB\xBF"
               "1,2,0.5\n\n2,3,4,\n",
               "1;2;0,5\n2;3;4\n", "1|2|.5\n2|3|4e0\n", "  1   2 \t0.5\n  2   3  4.0\n",
               "# A \"graph\n% by me\n1 2 0.5\n// more\n#2 9 1\n2 3 4\n",
               "Source,Target,Weight\n1,2,0.5\n2,3,4\n", "weight;to;from\n0,5;2;1\n4;3;2\n",
               "user1,user2,w\n1.0,2.0,0.5\n2.0,3.0,4\n", ",src,dst,weight\n0,1,2,0.5\n1,2,3,4\n",
               "My links\n\nfrom,to,weight\n\"1\",\"2\",\"0.5\"\n,,\n2, 3, 4\n",
               "Links of May,,\nfrom,to,weight\n1,2,0.5\n2,3,4\n", "Links of May 2020\n1 2 0.5\n2 3 4\n",
               "1.000000000000000000e+00 2.000000000000000000e+00 0.5\n2 3 4\n",
               "%%MatrixMarket matrix coordinate real General\n3 3 2\n1 2 0.5\n2 3 4\n");
  CAPTURE(saved);
  CHECK(checksums(converted{saved}.path) == checksums(converted{three_nodes + "1,0,2,0.5\n2,0,3,4\n"}.path));
}

TEST_CASE("a table that could be read in two ways, or has a bad row, is refused by line", "[unit]") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"1,0,2,1\n", ":1: with no header, more than three columns"},
      {"1 2 1082040961\n", ":1: the third column could hold weights or times"},
      {"ann likes bob\nbob likes cy\n", ":1: the third column is no weight"},
      {"fan,idol\nann,bob\n", ":1: 'fan' could be an id or the name of a column"},
      {"1;2;1,234\n", ":1: '1,234' could be a fraction or thousands"},
      {"1 2\n2 3\n3\n", ":3: expected 2 cells, found 1"},
      {"1 2\n2 -3\n", ":2: expected a whole id of 0 or more"},
      {"1 2\n2 1e+06\n", ":2: expected a whole id of 0 or more"},
      {"userId,movieId\n1,1\n", "an id in 'userId' may or may not be the same node as that id in 'movieId'"},
      {"0 1 {'weight': 4}\n", ":1: the rows end in Python dictionaries"},
      {"1::1193::5\n", ":1: '::' is not known"},
      {"from,to\nann,NA\n", ":2: expected an id"},
      {"1 2\n2 1.000\n", ":2: expected a whole id of 0 or more"},
      {"from,to\n1,2\n2,3\nfrom,to\n3,4\n", ":4: expected a number like the other ids"},
      {R"({"node_id": 1, "node_type": 0, "node_weight": 1, "int64_feature": {"0": [9007199254740993.0]}})",
       "fits int64"},
      {"1 2 1\n2 3 -1\n", ":2: expected a finite weight"},
      {"from,to,time\n1,2,01/02/2024\n", "the option `date_format`"},
      {"ann\nbob,cy\ncy,ann\n", ":1: this could be a title"},
      {"#ai,b\nb,c\nc,b\n", ":1: '#ai,b' could be a comment"},
      {"src,dst,type\n1,2,0\n1,2,likes\n", ":3: expected a type"},
      {"src,dst,code\n1,2,-123456789\n", "`edge_features` gives feature 0 another type"},
      {R"({"node_id": 1, "node_type": 0})", ":1: the key 'node_weight' is missing"},
      {R"({"node_id": 1, "node_type": 0, "node_weight": 1, "int8_feature": {"0": [300]}})",
       "a value that fits int8"},
      {R"({"node_id": 1, "node_type": 0, "node_weight": 1, "odd_feature": {"0": [3]}})",
       "'odd_feature' is no kind"},
      {"\n{\"node_id\": 1,\n", ":2: each line must be one whole JSON object"},
      {"1\t0\t1\tf:1\n2\t0\t1\ti:1\n", ":2: expected a code such as f:"},
      {"1\t0\t1\tf:1\t2,x\n", ":1: expected an edge type"},
  }));
  CAPTURE(text);
  CHECK_THROWS_WITH(converted{text}, Contains("graph.csv:") && Contains(cause));
}

TEST_CASE("text ids keep their spelling, and a node table gives types and features") {
  const scratch_folder in;
  in.write("edges.csv", "from,to,time,since\n007,7,5,2001\n\"Lee, Ann\",007,9,\n");
  in.write("nodes.csv",
           "id,type,x1,x2,age,about\n007,1,1,2,30,\"two\nlines\"\n7,2,3,,NA,\nalone,1,5,6,40,-\n");
  in.write("README.md", "Not a table.");
  const scratch_folder out;
  CHECK(to_string(convert(in.path(), out / "graph", {.node_features = {{1, "int8"}}})) ==
        "4 nodes, 2 edges, with times, with text ids\nnode types: 0 (1), 1 (2), 2 (1)\nedge types: 0 (2)\n"
        "node features: x (float32[2]), age (int8[1]), about (string[9])\nedge features: since (float32[1])");
  const client g = load(out / "graph", {.shards = 2});
  const auto nodes = ids_of({"007", "7", "Lee, Ann"});
  CHECK(nodes[1] == 7);
  CHECK(id_of("007") == 0x4026'0edb'7432'5360);  // Stored graphs depend on it.
  CHECK(g.node_names(nodes) == strings{"007", "7", "Lee, Ann"});
  CHECK(g.node_names(g.neighbors(nodes, 0, 9).ids) == strings{"7", "007"});
  CHECK(list(g.node_features<std::int8_t>(nodes, {{1, 1}})) == std::vector<std::int8_t>{30, 0, 0});
  CHECK(std::isnan(g.node_features<float>({7}, {{0, 2}})[1]));
  CHECK(g.node_string_features(nodes, {2, -1}).strings() == strings{"two\nlines", "", "", "", "", ""});
  CHECK(list(g.edge_features<float>({{nodes[0], 7, 0}}, {{0, 1}})) == floats{2001});
}

TEST_CASE("a stray table in a folder, or a node table's row numbers, are not taken on trust", "[unit]") {
  const scratch_folder in;
  const scratch_folder out;
  const auto edges = in.write("edges.csv", "source,target\n1,2\n");
  in.write("labels.csv", "id,label\n1,7\n");
  CHECK_THROWS_WITH(convert(in.path(), out / "graph"), Contains("labels.csv: its columns are not those of"));
  CHECK_THROWS_WITH(convert(edges, out / "graph", {.nodes = out.write("papers.csv", ",paper\n0,1\n1,2\n")}),
                    Contains("could hold the ids or only count the rows"));
  const auto points = in.write("labels.csv", "id,x,y,z\n1,-1,0,2\n");
  CHECK(convert(in.path(), out / "graph", {.nodes = in / "./labels.csv"}).edges == 1);
  std::filesystem::rename(points, in / "nodes.csv");
  CHECK(convert(in.path(), out / "graph").node_features.size() == 3);
  CHECK(converted("1 2 3 4\n", {.edge_columns = {"source", "target", "-"}}).summary.edge_features.size() ==
        1);
  CHECK(converted("% sym unweighted\n1 2\n2 3\n").summary.edges == 4);
}

TEST_CASE("options settle what a table leaves open", "[unit]") {
  CHECK(converted("fan,idol\nann,bob\nbob,ann\n", {.header = true, .shared_ids = true}).summary.nodes == 2);
  CHECK(converted("fan,idol\nann,bob\nbob,ann\n", {.header = true, .shared_ids = false}).summary.nodes == 4);
  CHECK(converted("% bip unweighted\n1 1\n").summary.nodes == 2);
  CHECK(converted("src,dst,type\n1,2,likes\n").summary.edge_types.at(0).name == "likes");
  CHECK(converted("fan,idol\nann,bob\n", {.header = false}).summary.nodes == 4);
  CHECK(converted("ann\nbob,cy\ncy,bob\n", {.skip_lines = 1}).summary.edges == 2);
  CHECK(checksums(converted("from;to;time\n1;2;02/01/1970 0:01\n", {.date_format = "%d/%m/%Y"}).path) ==
        checksums(converted("from,to,time\n1,2,86460\n").path));
  CHECK(converted("1.5 1.50\n-1 1.5\n", {.text_ids = true}).summary.nodes == 3);
  CHECK(converted("1 2\n2 1\n2 2\n2 3\n", {.undirected = true}).summary.edges == 5);
  CHECK(converted("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n").summary.edges ==
        3);
  CHECK(checksums(converted("x 2 1 5 6\n", {.edge_columns = {"-", "target", "source"}}).path) ==
        checksums(converted("1,-1,0,1\n2,-1,0,1\n1,0,2,1,float32,2,5,6\n").path));
}

TEST_CASE("arrays of edges may lie either way round, and bring features along", "[unit]") {
  const std::vector<int> by_edge{0, 1, 1, 2, 2, 0, 0, 2};
  const std::vector<int> by_end{0, 1, 2, 0, 1, 2, 0, 2};
  const scratch_folder in;
  in.write("edges.npy", GENERATE_REF(npy("<i4", "4, 2", by_edge), npy("<i4", "2, 4", by_end),
                                     npy("<i4", "4, 2", by_end, true), npy("<i4", "2, 4", by_edge, true)));
  in.write("edge_weights.npy", npy<double>("<f8", "4,", {1, 2, 3, 4}));
  in.write("node_types.npy", npy<std::uint8_t>("|u1", "3,", {0, 1, 0}));
  in.write("node_features_1.npy", npy<std::int16_t>("<i2", "3, 2", {1, 2, 3, 4, 5, 6}));
  const scratch_folder out;
  convert(in.path(), out / "graph");
  CHECK(checksums(out / "graph") ==
        checksums(converted{
            "0,-1,0,1,int8,0,int16,2,1,2\n1,-1,1,1,int8,0,int16,2,3,4\n2,-1,0,1,int8,0,int16,2,5,6\n"
            "0,0,1,1\n1,0,2,2\n2,0,0,3\n0,0,2,4\n"}
                      .path));

  CHECK_THROWS_WITH(convert(in / "edges.npy", out / "graph",
                            {.nodes = out.write("x.npy", npy<float>("<f4", "2,", {1, 2}))}),
                    Contains("edge 1 has the node 2, but") && Contains("x.npy has only 2 rows"));
  in.write("edge_weights.npy", npy<double>("<f8", "3,", {1, 2, 3}));
  CHECK_THROWS_WITH(convert(in.path(), out / "graph"), Contains("edge_weights.npy: it has 3 rows"));
}
