#include <fmt/format.h>

#include <thread>

#include "admin/connect.hpp"
#include "commands.hpp"
#include "troupe/errors.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

constexpr auto polling_interval = 100ms;
/// No progress is printed for this long, since most drains finish sooner.
constexpr auto quiet_time = 2s;

member_status find_node(head_client& head, const std::string& wanted) {
  auto found = head.ask<std::vector<member_status>>(port::membership, status_wanted{});
  std::erase_if(found, [&](const member_status& each) {
    const member& node = each.node;
    return each.state == member_state::dead || wanted.empty() ||
           !(to_string(node.id).starts_with(wanted) || node.address == wanted || node.host == wanted ||
             address::parse(node.address).host == wanted);
  });
  if (found.size() == 1) return found.front();
  if (found.empty())
    throw input_error{fmt::format("there is no living node '{}': see `troupe status`", wanted)};
  throw input_error{fmt::format("'{}' fits several nodes, such as {} and {}: give an id", wanted,
                                to_string(found[0].node.id), to_string(found[1].node.id))};
}

/// The head does the work, so this may be interrupted at any moment.
drain_report follow_drain(head_client& head, node_id node) {
  const deadline began = steady::now();
  for (std::vector<std::string> said;; std::this_thread::sleep_for(polling_interval)) {
    auto report = head.ask<drain_report>(port::drainer, drain_queried{.node = node});
    if (!report.problem.empty()) throw error{report.problem};
    if (report.has_ended) return report;
    if (steady::now() - began < quiet_time || report.remaining.empty() || report.remaining == said) continue;
    if (said.empty())
      fmt::print(stderr,
                 "troupe: the drain goes on even if this command is interrupted; --undo calls it off\n");
    said = report.remaining;
    fmt::print(stderr, "troupe: waiting for {}\n", fmt::join(said, ", "));
  }
}

int declare_ended(head_client& head, node_id lost, bool force) {
  if (!force) {
    throw error{fmt::format(
        "node {} is out of reach, so nothing can be moved off it. If it is off for certain, --force says so",
        to_string(lost))};
  }
  head.ask<std::monostate>(port::membership, dismissal_wanted{.node = lost});
  fmt::print("Node {} counts as ended.\n", to_string(lost));
  return 0;
}

}  // namespace

int drain(const target& cluster, const drain_options& options) {
  head_client head = connect(cluster);
  const member_status found = find_node(head, options.node);
  const node_id node = found.node.id;
  if (!found.is_alive()) return declare_ended(head, node, options.force);
  if (options.undo) {
    head.ask<std::monostate>(port::membership, drain_wanted{{}, node, false});
    fmt::print("Node {} takes work again.\n", to_string(node));
    return 0;
  }
  const drain_terms terms{wall_clock_ns(), options.timeout_seconds, options.force};
  head.ask<std::monostate>(port::membership, drain_wanted{{}, node, true, terms});
  const drain_report report = follow_drain(head, node);
  if (!report.remaining.empty())
    fmt::print(stderr, "troupe: giving up on {}\n", fmt::join(report.remaining, ", "));
  if (found.node.head) {
    fmt::print("Drained node {}. It goes on as the head, and takes no work until --undo.\n", to_string(node));
    return 0;
  }
  fmt::print("Drained and stopped node {}. Its objects are on node {}.\n", to_string(node),
             to_string(report.drain_target));
  return 0;
}

}  // namespace troupe::cli
