#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <list>
#include <numeric>
#include <set>

#include "client/router.hpp"
#include "graphengine/helpers.hpp"
#include "troupe/actors.hpp"
#include "troupe/runtime.hpp"

namespace {

using namespace std::chrono_literals;
using namespace troupe::graph;
using namespace troupe::test;
using Catch::Contains;

/// Each node's feature is its id.
std::string nodes_up_to(int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += fmt::format("{0},-1,0,1,float32,1,{0}\n", i);
  return text;
}

floats first_features(const client& g, const ids& nodes) {
  return list(g.node_features<float>(nodes, {{0, 1}}));
}

struct holder {
  floats read(const ids& nodes) const { return first_features(g, nodes); }
  client g;
};

struct replica {
  troupe::handle<internal::shard_server> actor;
  internal::shard_site site;
};

std::vector<replica> replicas_of(const client& g, std::size_t shard) {
  const auto graph = troupe::ref<internal::loaded_graph>{troupe::codec<client>::encode(g).stored}.get();
  std::vector<replica> all;
  for (const std::size_t server : internal::replicas_of(graph.known.layout, shard))
    all.push_back({graph.servers.at(server), graph.sites.at(server)});
  return all;
}

int process_id() {
  return getpid();
}

int process_of(const replica& copy) {
  return troupe::function_handle<process_id>{troupe::detail::inside_of(copy.actor)}.remote().get(wait_limit);
}

/// Stops a process for as long as it lives.
class frozen {
public:
  explicit frozen(int process) : process_{process} {
    kill(process, SIGSTOP);
    REQUIRE(eventually(
        [&] { return read_file(fmt::format("/proc/{}/stat", process)).find(") T ") != std::string::npos; }));
  }
  frozen(const frozen&) = delete;
  frozen& operator=(const frozen&) = delete;
  ~frozen() { kill(process_, SIGCONT); }

private:
  int process_;
};

}  // namespace

TEST_CASE("a client is a small handle that works in tasks and actors on every node") {
  const converted graph{nodes_up_to(50'000)};
  client g = load(graph.path, {.shards = 5, .replicas = 2});
  CHECK(troupe::detail::encode(g).bytes.size() < 1024);

  ids everyone(50'000);
  std::iota(everyone.begin(), everyone.end(), 0);
  const floats expected(everyone.begin(), everyone.end());
  for (const troupe::node_info& node : troupe::nodes())
    CHECK((troupe::task<first_features>({.node = node.id}).remote(g, everyone).get(wait_limit) == expected));
  std::set<std::string> homes;
  for (std::size_t shard = 0; shard < 5; ++shard) {
    const auto both = replicas_of(g, shard);
    homes.insert(both[0].site.node);
    CHECK((both[0].site.node != both[1].site.node) == (troupe::nodes().size() > 1));
  }
  CHECK(homes.size() == troupe::nodes().size());

  const auto keeper = troupe::actor<holder>().remote(std::exchange(g, {}));
  CHECK(keeper.method<&holder::read>().remote(ids{9, 4}).get(wait_limit) == floats{9, 4});
}

TEST_CASE("on a shard's own node a client reads its files, or its copy of them, without asking it") {
  const converted graph{nodes_up_to(9)};
  const client g = load(graph.path, {.shards = 1, .timeout = 50ms, .ship = GENERATE(false, true)});
  const frozen asleep{process_of(replicas_of(g, 0)[0])};
  CHECK(first_features(g, {2}) == floats{2});
}

TEST_CASE("a shard that crashes comes back even without its folder, and one that is lost is named") {
  const converted graph{nodes_up_to(9)};
  const client g = load(graph.path, {.shards = 1, .direct = false});
  std::filesystem::remove_all(graph.path);
  kill(process_of(replicas_of(g, 0)[0]), SIGKILL);
  CHECK(first_features(g, {2}) == floats{2});
  troupe::kill(replicas_of(g, 0)[0].actor);
  CHECK_THROWS_WITH(first_features(g, {2}), Contains("shard 0 of the graph") && Contains("is lost"));
}

TEST_CASE("a frozen shard is named when the time is up, unless it has a replica") {
  const converted graph{nodes_up_to(9)};
  const client hasty = load(graph.path, {.shards = 1, .timeout = 50ms, .direct = false});
  const frozen only{process_of(replicas_of(hasty, 0)[0])};
  CHECK_THROWS_WITH(first_features(hasty, {2}), Contains("shard 0") && Contains("within 50 ms"));

  const client g = load(graph.path, {.shards = 1, .replicas = 2, .direct = false});
  for (const replica& each : replicas_of(g, 0)) {
    const frozen one{process_of(each)};
    CHECK(first_features(g, {2}) == floats{2});
  }
}

TEST_CASE("the waits for several frozen replicas overlap") {
  const converted graph{nodes_up_to(999)};
  const client g =
      load(graph.path,
           {.shards = 16, .timeout = 3s, .replicas = 2, .nodes = {troupe::this_node()}, .direct = false});
  std::list<frozen> asleep;
  for (std::size_t shard = 0; shard < 16; ++shard) asleep.emplace_back(process_of(replicas_of(g, shard)[0]));
  CHECK(g.sample_nodes(999).ids.size() == 999);
}

TEST_CASE("a restarted shard fetches its files although every query gives up on it") {
  const converted graph{"1,-1,0,1,float32,1,1,binary,1," + std::string(30 << 20, 'a')};
  const client g = load(graph.path, {.shards = 1, .timeout = 5ms, .direct = false, .ship = true});
  kill(process_of(replicas_of(g, 0)[0]), SIGKILL);
  CHECK(eventually([&] {
    try {
      return first_features(g, {1}) == floats{1};
    } catch (const troupe::timeout_error&) {
      return false;
    }
  }));
}

TEST_CASE("D6: loading names a file that is missing, damaged or out of place") {
  const converted graph{nodes_up_to(9)};
  CHECK_THROWS_WITH(load(graph.path, {.shards = -1}), Contains("shards must be"));
  CHECK_THROWS_WITH(load(graph.path, {.nodes = {"moon"}}), Contains("no node 'moon'"));
  CHECK_THROWS_WITH(load(graph.scratch / "absent"), Contains("absent: no such folder"));
  CHECK_THROWS_WITH(load(graph.scratch.path()), Contains("not a troupe graph"));

  const std::string name = internal::bucket_file_name(internal::bucket_of(1, 64));
  std::fstream{graph.path / name}.seekp(70).put('x');
  CHECK_THROWS_WITH(load(graph.path), Contains(name + ": the file is corrupted"));
  std::filesystem::resize_file(graph.path / name, 100);
  CHECK_THROWS_WITH(load(graph.path), Contains(name + ": the file is truncated"));
  std::filesystem::remove(graph.path / name);
  CHECK_THROWS_WITH(load(graph.path), Contains(name + ": No such file"));
  std::filesystem::copy(graph.path / internal::bucket_file_name(internal::bucket_of(2, 64)),
                        graph.path / name);
  CHECK_THROWS_AS(load(graph.path), troupe::input_error);
  CHECK_THROWS_WITH(load(graph.path), Contains(name + ": the file belongs to another"));
}

TEST_CASE("damage deep in a large file is found by the query that would read it") {
  const converted graph{"1,-1,0,1,float32,1,1,binary,1," + std::string(6 << 20, 'a')};
  const std::string name = internal::bucket_file_name(internal::bucket_of(1, 64));
  std::fstream{graph.path / name}.seekp(5 << 20).put('x');
  const client g = load(graph.path, {.direct = GENERATE(true, false), .ship = GENERATE(true, false)});
  CHECK(first_features(g, {1}) == floats{1});
  CHECK_THROWS_WITH(g.node_string_features({1}, {1}), Contains(name + ": the file is corrupted"));
  CHECK_THROWS_WITH(info(graph.path, {.check = true}), Contains(name + ": the file is corrupted"));
}
