#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <nlohmann/json.hpp>
#include <span>
#include <thread>

#include "base/machine/address.hpp"
#include "base/machine/credentials.hpp"
#include "base/machine/home.hpp"
#include "cluster/remote_host.hpp"
#include "troupe/detail/buffer.hpp"
#include "troupe/detail/function_ref.hpp"
#include "troupe/errors.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

constexpr std::size_t connections_max = 32;

/// Runs `work` on each host, and prints its result or its error. Returns how many hosts failed.
std::size_t on_each(std::span<const host> hosts, function_ref<std::string(const host&)> work) {
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> failed = 0;
  std::vector<std::jthread> threads(std::min(hosts.size(), connections_max));
  for (std::jthread& thread : threads) {
    thread = std::jthread{[&] {
      for (std::size_t place = next++; place < hosts.size(); place = next++) {
        try {
          if (const std::string report = work(hosts[place]); !report.empty())
            fmt::print("{}: {}\n", hosts[place].name, report);
        } catch (const std::exception& cause) {
          ++failed;
          fmt::print("{}: failed: {}\n", hosts[place].name, cause.what());
        }
        std::fflush(stdout);
      }
    }};
  }
  threads.clear();
  return failed;
}

struct started {
  std::string report;
  std::string head;
};

/// If `head` is empty, this host becomes the head.
started start_on(const host& where, int port, const std::string& head, const std::string& credentials) {
  const remote_host remote{where};
  const auto [reached_at, was_copied] = remote.install();
  std::vector<std::string> command{"start", "--top-up", "--json", fmt::format("--nodes={}", where.nodes)};
  const std::string& own = where.address.empty() && head.empty() ? reached_at : where.address;
  if (!own.empty())
    command.push_back("--listen=" + to_string(address{own, static_cast<std::uint16_t>(port)}));
  if (!head.empty()) command.push_back("--join=" + head);
  std::ranges::move(size_flags(where.each), std::back_inserter(command));

  const auto said = nlohmann::json::parse(remote.troupe(command, credentials));
  const int count = said.at("nodes_started");
  std::string report =
      count == 0 ? "was running already" : fmt::format("started {} node{}", count, count == 1 ? "" : "s");
  if (was_copied && count < where.nodes)
    report += "; what was running keeps the earlier troupe until it restarts";
  return {report, said.at("address")};
}

std::string cluster_on(const host& head) try {
  return identity_of(path_of(file_with_credentials(remote_host{head}.read_credentials()))).cluster;
} catch (const error&) {
  return {};
}

}  // namespace

int up(const std::string& file) {
  const auto [hosts, port] = host_file::read(file);
  const home state;
  std::string head;
  std::string credentials;
  const auto start_head = [&, port = port](const host& first) {
    const started result = start_on(first, port, {}, {});
    head = result.head;
    credentials = remote_host{first}.read_credentials();
    return result.report + ", as the head";
  };
  if (on_each(std::span{hosts}.first(1), start_head) > 0)
    throw error{"without the head, no other host was tried"};
  state.create();
  state.adopt(path_of(file_with_credentials(credentials)), head);

  const std::size_t failed = on_each(std::span{hosts}.subspan(1), [&](const host& each) {
    return start_on(each, 0, head, credentials).report;
  });
  fmt::print("{} of {} hosts are up. The head is at {}, and commands with this TROUPE_HOME reach it.\n",
             hosts.size() - failed, hosts.size(), head);
  return failed == 0 ? 0 : 1;
}

int down(const std::string& file, bool keep_state) {
  const std::vector<host> hosts = host_file::read(file).hosts;
  const home state;
  const std::string own = state.identity().value_or(cluster_identity{}).id;
  std::string cluster = cluster_on(hosts.front());
  if (cluster.empty()) cluster = own;
  std::mutex mutex;
  std::vector<host> stopped;
  const auto stop = [&](const host& each) {
    if (const std::string found = cluster_on(each); !found.empty() && !cluster.empty() && found != cluster)
      throw error{"it belongs to another cluster, and was left alone"};
    if (!remote_host{each}.stop(!keep_state)) return "had nothing to stop";
    const std::lock_guard lock{mutex};
    stopped.push_back(each);
    return "stopped";
  };
  // Stop the head first, or it would try to recover what the other hosts lose.
  std::size_t failed = on_each(std::span{hosts}.first(1), stop);
  failed += on_each(std::span{hosts}.subspan(1), stop);
  // Uninstall only if all stopped: hosts may share the folder, and a failed host needs it for the next try.
  if (keep_state || failed > 0) return failed == 0 ? 0 : 1;

  failed = on_each(stopped, [](const host& each) { return remote_host{each}.uninstall(), ""; });
  if (!own.empty() && own == cluster && state.running_nodes().empty()) state.remove_identity();
  return failed == 0 ? 0 : 1;
}

}  // namespace troupe::cli
