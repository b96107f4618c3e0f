#include "drawing/words.hpp"

#include <fmt/format.h>

#include <unordered_map>
#include "drawing/palette.hpp"

namespace troupe::detail::dag {

std::string duration_text(std::int64_t nanoseconds) {
  auto amount = static_cast<double>(nanoseconds);
  for (const std::string_view unit : {"ns", "µs", "ms"}) {
    if (amount < 999.5) return fmt::format("{:.3g} {}", amount, unit);
    amount /= 1000;
  }
  return fmt::format("{:.{}f} s", amount, amount < 100 ? 2 : 0);
}

std::string bytes_text(std::uint64_t bytes) {
  auto amount = static_cast<double>(bytes);
  for (const std::string_view unit : {"B", "kB", "MB", "GB"}) {
    if (amount < 999.5) return fmt::format("{:.3g} {}", amount, unit);
    amount /= 1000;
  }
  return fmt::format("{:.1f} TB", amount);
}

std::string_view status_name(pass_status status) {
  return status == pass_status::ran        ? "ran"
         : status == pass_status::disabled ? "disabled"
                                           : "changed nothing";
}

std::string_view change_name(change mark) {
  switch (mark) {
    case change::added: return "added";
    case change::removed: return "removed";
    case change::changed: return "changed";
    case change::none: break;
  }
  return "none";
}

std::string_view kind_name(vertex_kind kind) {
  switch (kind) {
    case vertex_kind::input: return "input";
    case vertex_kind::item: return "item";
    case vertex_kind::task: return "task";
    case vertex_kind::actor: return "actor";
    case vertex_kind::deployment: return "deployment";
    case vertex_kind::method: return "method";
    case vertex_kind::deployed_function: return "deployed function";
    case vertex_kind::dataset_operator: return "operator";
    case vertex_kind::constant: return "constant";
    case vertex_kind::outputs: return "outputs";
    case vertex_kind::put: return "put";
  }
  return "unknown";
}

std::string_view role_name(arrow_kind kind) {
  return std::array{"argument", "callee", "after", "becomes", "nested", "returned", "started", "outlier"}.at(
      static_cast<std::size_t>(kind));
}

std::string count_text(std::int64_t count) {
  return count < 10'000 ? fmt::to_string(count) : fmt::format("{}", fmt::group_digits(count));
}

std::string counted(std::int64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count_text(count), count == 1 ? one : many);
}

std::string where_and_how_long(const run_figures& ran, bool is_group) {
  constexpr std::size_t nodes_listed_max = 3;
  std::vector<std::string> parts;
  if (ran.calls > 1 && !is_group) parts.push_back(count_text(ran.calls) + " calls,");
  if (ran.duration_ns > 0) parts.push_back(duration_text(ran.duration_ns) + (is_group ? " in all" : ""));
  if (ran.nodes.size() > nodes_listed_max) {
    parts.push_back(fmt::format("on {} nodes", ran.nodes.size()));
  } else if (!ran.nodes.empty()) {
    parts.push_back(fmt::format("on {}", fmt::join(ran.nodes, ", ")));
  }
  return fmt::to_string(fmt::join(parts, " "));
}

std::string other_states(const run_figures& ran) {
  std::vector<std::string> parts;
  for (auto each = ran.others.rbegin(); each != ran.others.rend(); ++each)
    parts.push_back(fmt::format("{} {}", count_text(each->second), style_of(each->first).name));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string trouble(const run_figures& ran) {
  std::vector<std::string> parts;
  if (ran.failures > 0)
    parts.push_back(ran.calls <= 1 && ran.failures == 1 && ran.others.empty()
                        ? "✗ failed"
                        : fmt::format("✗ {} failed", count_text(ran.failures)));
  if (ran.retries > 0) parts.push_back(counted(ran.retries, "retry", "retries"));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string outcome_text(const pass_report& pass) {
  if (pass.status == pass_status::disabled) return "disabled by " + pass.disabled_by;
  std::vector<std::string> counts;
  const auto count = [&](const std::vector<std::string>& nodes, std::string_view what) {
    if (!nodes.empty()) counts.push_back(fmt::format("{} {}", nodes.size(), what));
  };
  count(pass.added, "added");
  count(pass.removed, "removed");
  count(pass.replaced, "replaced");
  count(pass.changed, "changed");
  return fmt::format("{}{}{}", status_name(pass.status), counts.empty() ? "" : ": ", fmt::join(counts, ", "));
}

std::vector<std::string> near_miss_lines(const pass_report& pass, std::size_t lines_max) {
  struct group {
    const near_miss* first;
    std::size_t others = 0;
  };
  std::vector<group> groups;
  std::unordered_map<std::string, std::size_t> by_reason;
  for (const near_miss& each : pass.near_misses) {
    std::string reason = each.reason;
    if (const std::size_t at = reason.find('`' + each.node + '`'); at != std::string::npos)
      reason.erase(at + 1, each.node.size());
    const auto [known, is_new] = by_reason.try_emplace(std::move(reason), groups.size());
    if (is_new)
      groups.push_back({&each});
    else
      ++groups[known->second].others;
  }
  std::vector<std::string> lines;
  for (const auto& [first, others] : std::span{groups}.first(std::min(groups.size(), lines_max))) {
    lines.push_back(others == 0 ? first->reason : fmt::format("{} (and {} more)", first->reason, others));
  }
  if (groups.size() > lines_max)
    lines.push_back(fmt::format("and {} other reasons", groups.size() - lines_max));
  return lines;
}

}  // namespace troupe::detail::dag
