// Starts and stops hosts by the user's commands. A label on each host's node is all the state that it keeps.

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <poll.h>

#include <algorithm>

#include "admin/connect.hpp"
#include "admin/demand.hpp"
#include "cluster/resource_flag.hpp"
#include "commands.hpp"
#include "services/launch/child.hpp"
#include "services/launch/environment.hpp"
#include "stop_signals.hpp"
#include "troupe/errors.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

constexpr int round_ms = 500;
constexpr auto pause_after_failure = 30s;
constexpr int stop_retries = 8;
constexpr double drain_seconds_max = 60;
constexpr std::string_view host_label = "autoscaled=";

std::optional<int> number_of_host(const member& node) {
  const std::string prefix = label_prefix + std::string{host_label};
  const auto found = node.resources.lower_bound(prefix);
  if (found == node.resources.end() || !found->first.starts_with(prefix)) return std::nullopt;
  return static_cast<int>(std::strtol(found->first.c_str() + prefix.size(), nullptr, 10));
}

resource_set size_of_host(const node_options& each) {
  // Memory is the machine's unless given, and is taken to be enough.
  std::map<std::string, double> named{
      {gpu_resource, each.gpus.value_or(0)},
      {memory_resource, static_cast<double>(each.memory_bytes.value_or(std::uint64_t{1} << 43))}};
  for (const std::string& flag : each.resources) named.insert(*parse_resource(flag));
  for (const std::string& label : each.labels) named[label_prefix + label] = label_amount;
  return {*each.cpus, named};
}

/// First fit.
int hosts_for(const std::vector<demand>& unmet, const resource_set& size) {
  std::vector<resource_set> rooms;
  for (const demand& each : unmet) {
    const resource_set needs{each};
    const auto found =
        std::ranges::find_if(rooms, [&](const resource_set& room) { return room.covers(needs); });
    if (size.covers(needs)) (found == rooms.end() ? rooms.emplace_back(size) : *found) -= needs;
  }
  return static_cast<int>(rooms.size());
}

void say(int host, const std::string& news) {
  fmt::print("{:%F %T} host {} {}\n", fmt::localtime(std::time(nullptr)), host, news);
  std::fflush(stdout);
}

class autoscaler {
public:
  autoscaler(target cluster, const autoscale_options& options)
      : cluster_{std::move(cluster)}, options_{options}, size_{size_of_host(options.each)} {}

  void take_turn(head_client& head) {
    // First, since the head refuses it if there is another autoscaler.
    const bool may_grow = count(running) < options_.hosts_max;
    head.ask<std::monostate>(port::membership,
                             growth_offered{{}, may_grow ? std::optional{size_} : std::nullopt});
    const cluster_demand wanted = demand_in(head);
    for (auto& [number, each] : hosts_) each.is_listed = false;
    for (const member_status& each :
         head.ask<std::vector<member_status>>(port::membership, status_wanted{})) {
      const auto number = number_of_host(each.node);
      if (!number) continue;
      // Its node may have ended while no autoscaler ran, and then nobody has stopped the host.
      if (is_first_turn_) hosts_.try_emplace(*number);
      if (each.state != member_state::dead && (each.is_alive() || hosts_.contains(*number)))
        follow(head, *number, each, std::ranges::count(wanted.idle, each.node.id) > 0);
    }
    for (auto& [number, each] : hosts_) settle(number, each);
    std::erase_if(hosts_, [](auto& each) { return each.second.state == stopped; });
    is_first_turn_ = false;
    grow(hosts_for(wanted.unmet, size_));
  }

private:
  enum host_state : std::uint8_t { starting, running, draining, stopping, stopped };
  struct host {
    host_state state = running;
    deadline since = steady::now();  ///< For a running one, when it was last busy.
    std::unique_ptr<child> command{};
    bool is_listed = false;
    int stops_left = 0;
  };

  int count(host_state state) const {
    return static_cast<int>(
        std::ranges::count_if(hosts_, [&](const auto& each) { return each.second.state == state; }));
  }

  static bool has_lasted(deadline since, double seconds) {
    return steady::now() - since >= std::chrono::duration<double>{seconds};
  }

  void follow(head_client& head, int number, const member_status& status, bool is_idle) {
    host& own = hosts_[number];
    own.is_listed = true;
    // A lost node may come back. One that the head has declared dead is no longer listed.
    if (own.state == stopping || !status.is_alive()) return;
    if (own.state == starting) say(number, "has joined as node " + to_string(status.node.id));
    if (own.state == draining && !status.node.drain) {
      if (head.ask<drain_report>(port::drainer, drain_queried{.node = status.node.id}).problem.empty())
        return;
      head.ask<std::monostate>(port::membership, drain_wanted{{}, status.node.id, false});
      say(number, "could not be drained, and takes work again");
    } else if (own.state == draining) {
      return;
    }
    if (std::exchange(own.state, running) != running || !is_idle) own.since = steady::now();
    if (!has_lasted(own.since, options_.idle_seconds) || count(running) <= options_.hosts_min) return;
    head.ask<std::monostate>(
        port::membership,
        drain_wanted{{}, status.node.id, true, drain_terms{wall_clock_ns(), drain_seconds_max}});
    own.state = draining;
    say(number, "is idle, and is drained");
  }

  void settle(int number, host& own) {
    const std::optional<exit_status> ended = own.command ? own.command->reap() : std::nullopt;
    if (ended) own.command.reset();
    const bool has_failed = ended && ended->code != 0;
    if (has_failed)
      say(number, fmt::format("has a problem: the command to {} it {}",
                              own.state == stopping ? "stop" : "start", ended->reason));
    if (own.state == stopping)
      return ended ? end_stop(number, own, has_failed) : stop_again_if_due(number, own);
    if (own.is_listed) return;
    if (own.state == starting && !has_failed && !has_lasted(own.since, options_.start_seconds)) return;
    if (own.state == starting) next_start_ = steady::now() + pause_after_failure;
    say(number, own.state == starting ? "has not joined, and is stopped" : "is stopped");
    // An earlier autoscaler may have stopped it, and then the command may well fail.
    own = {stopping, steady::now(), run(options_.stop, number), false, is_first_turn_ ? 0 : stop_retries};
  }

  static void end_stop(int number, host& own, bool has_failed) {
    own.since = steady::now();
    if (has_failed && own.stops_left-- > 0) return;
    if (has_failed) say(number, "is given up, and may still be running");
    own.state = stopped;
  }

  void stop_again_if_due(int number, host& own) const {
    const auto pause = 1s * (1 << (stop_retries - own.stops_left));
    if (!own.command && steady::now() - own.since >= pause) own.command = run(options_.stop, number);
  }

  void grow(int wanted) {
    if (wanted == 0) unmet_since_ = steady::now();
    const int present = count(running) + count(starting);
    const int for_demand = has_lasted(unmet_since_, options_.delay_seconds) ? wanted - count(starting) : 0;
    int more = std::min(std::max(for_demand, options_.hosts_min - present),
                        options_.hosts_max - static_cast<int>(hosts_.size()));
    for (int number = 1; more > 0 && steady::now() >= next_start_; ++number) {
      if (hosts_.contains(number)) continue;
      say(number, "is started");
      hosts_[number] = {starting, steady::now(), run(options_.start, number)};
      --more;
    }
  }

  std::unique_ptr<child> run(const std::string& command, int number) const {
    node_options each = options_.each;
    each.labels.push_back(fmt::format("{}{}", host_label, number));
    const std::vector<std::string> variables{
        fmt::format("TROUPE_HOST={}", number),
        "TROUPE_CREDENTIALS=" + std::filesystem::absolute(cluster_.credentials).string(),
        fmt::format("TROUPE_START_FLAGS=--join={} {}", cluster_.address, fmt::join(size_flags(each), " "))};
    return std::make_unique<child>(child_config{.executable = "/bin/sh",
                                                .arguments = {"sh", "-c", command},
                                                .environment = environment_with(variables),
                                                .outlives_parent = true});
  }

  const target cluster_;
  const autoscale_options& options_;
  const resource_set size_;
  std::map<int, host> hosts_;
  deadline unmet_since_ = steady::now();
  deadline next_start_{};
  bool is_first_turn_ = true;
};

}  // namespace

int autoscale(const target& cluster, const autoscale_options& options) {
  if (options.hosts_min > options.hosts_max) throw input_error{"--min is more than --max"};
  const descriptor stop_signal = catch_stop_signals();
  const target resolved = resolve(cluster);
  autoscaler own{resolved, options};
  std::optional<head_client> head{std::in_place, address::parse_whole(resolved.address),
                                  resolved.credentials};
  std::string problem;
  for (pollfd signalled{stop_signal.get(), POLLIN, 0}; poll(&signalled, 1, round_ms) <= 0;) {
    try {
      if (!head) head.emplace(address::parse_whole(resolved.address), resolved.credentials);
      head->skip_silent_nodes(5s);
      own.take_turn(*head);
      problem.clear();
    } catch (const error& cause) {
      head.reset();
      if (std::exchange(problem, cause.what()) != cause.what())
        fmt::print(stderr, "troupe: {}; trying again\n", problem);
    }
  }
  return 0;
}

int show_demand(const target& cluster, bool json) {
  head_client head = connect(cluster);
  print_demand(head, json);
  return 0;
}

}  // namespace troupe::cli
