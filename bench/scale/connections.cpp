// Many callers that each use many actors, which would take 30,000 connections if every far pair had one.

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>

#include "scale/cases.hpp"
#include "troupe/actor.hpp"
#include "troupe/cluster.hpp"

namespace troupe::bench {
namespace {

constexpr int members_on_each_side = 200;
/// Enough calls at once for a pair to ask for a connection.
constexpr int calls_at_once = 20;

struct member_usage {
  std::string node;
  int connections = 0;
  std::int64_t resident_bytes = 0;
};

struct cluster_member {
  int echo(int number) const { return number; }

  bool call_all(const std::vector<handle<cluster_member>>& others) const {
    return std::ranges::all_of(others, [](const handle<cluster_member>& other) {
      std::vector<ref<int>> answers(calls_at_once);
      for (int i = 0; i < calls_at_once; ++i) answers[i] = other.method<&cluster_member::echo>().remote(i);
      return std::ranges::equal(get(answers), std::views::iota(0, calls_at_once));
    });
  }

  member_usage usage() const {
    member_usage found{this_node()};
    for (const auto& each : std::filesystem::directory_iterator{"/proc/self/fd"}) {
      int domain = 0;
      socklen_t size = sizeof domain;
      getsockopt(std::stoi(each.path().filename()), SOL_SOCKET, SO_DOMAIN, &domain, &size);
      if (domain == AF_INET || domain == AF_INET6) ++found.connections;
    }
    std::ifstream{"/proc/self/statm"} >> found.resident_bytes >> found.resident_bytes;
    found.resident_bytes *= sysconf(_SC_PAGESIZE);
    return found;
  }
};

std::vector<member_usage> usage_of(const std::vector<handle<cluster_member>>& members) {
  std::vector<ref<member_usage>> all(members.size());
  std::ranges::transform(members, all.begin(), [](const auto& each) {
    return each.template method<&cluster_member::usage>().remote();
  });
  return get(all);
}

}  // namespace

void many_connections() {
  std::vector<handle<cluster_member>> members(std::size_t{2} * members_on_each_side);
  for (auto& each : members) each = actor<cluster_member>().remote();
  const std::vector<member_usage> before = usage_of(members);
  const auto targets = put(std::vector(members.begin() + members_on_each_side, members.end()));
  std::vector<ref<bool>> rounds(members_on_each_side);
  for (int i = 0; i < members_on_each_side; ++i)
    rounds[i] = members[i].method<&cluster_member::call_all>().remote(targets);

  int most_in_process = 0;
  int most_on_node = 0;
  std::int64_t most_growth = 0;
  for (bool is_over = false; !is_over;) {
    is_over = wait(rounds, rounds.size(), std::chrono::seconds{1}).ready.size() == rounds.size();
    // A caller answers only once it is done.
    const int first = is_over ? 0 : members_on_each_side;
    std::map<std::string, int> on_node;
    for (int i = first; const member_usage& each : usage_of({members.begin() + first, members.end()})) {
      most_in_process = std::max(most_in_process, each.connections);
      most_on_node = std::max(most_on_node, on_node[each.node] += each.connections);
      most_growth = std::max(most_growth, each.resident_bytes - before[i++].resident_bytes);
    }
  }
  require(std::ranges::count(get(rounds), false) == 0, "every call gets its own answer");
  require(most_on_node > 0 && most_in_process <= 64, "a process has up to 64 connections");
  std::cout << most_on_node << " with at most " << most_in_process << " in a process, which grew by at most "
            << most_growth / members_on_each_side / 1000 << " kB for each peer\n";
}

}  // namespace troupe::bench
