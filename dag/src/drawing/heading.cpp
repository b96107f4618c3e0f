#include "drawing/heading.hpp"

#include <fmt/format.h>

#include <map>

#include "drawing/words.hpp"

namespace troupe::detail::dag {
namespace {

constexpr std::size_t heading_reasons_max = 3;

run_figures total_of(const scene& drawn, std::optional<run_figures> box::*figures) {
  run_figures total;
  for (const box& each : drawn.boxes) {
    if (!(each.*figures) || each.times_median > 0) continue;
    run_figures own = *(each.*figures);
    if (!is_call(each.shown.kind) && each.shown.kind != vertex_kind::dataset_operator) {
      own.calls = 0;
      own.others.clear();
    }
    total.add(own);
  }
  return total;
}

std::string stage_caption(const scene& drawn) {
  if (drawn.stage == "built" || drawn.stage == "optimized" || drawn.stage == "compiled")
    return "as " + drawn.stage;
  if (drawn.stage != "executed") return "after " + drawn.stage;
  if (drawn.is_live) return "live: rates and latencies are of the last 10 s";
  const run_figures total = total_of(drawn, &box::ran);
  const std::string stage = drawn.is_job ? "" : "executed: ";

  const std::string elapsed = drawn.elapsed_ns > 0 ? ", " + duration_text(drawn.elapsed_ns) + " elapsed" : "";
  if (total.calls == 0) return stage + "no finished call was recorded" + elapsed;
  return fmt::format("{}{} on {}, {} of work{}", stage, counted(total.calls, "call", "calls"),
                     counted(std::ssize(total.nodes), "node", "nodes"), duration_text(total.duration_ns),
                     elapsed);
}

std::string comparison_caption(const scene& drawn) {
  std::map<change, std::size_t> counts;
  for (const box& each : drawn.boxes) counts[each.mark] += 1 + each.repeats.size();
  counts.erase(change::none);
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [mark, count] : counts) parts.push_back(fmt::format("{} {}", count, change_name(mark)));
  const run_figures earlier = total_of(drawn, &box::ran_before);
  if (parts.empty())
    parts.emplace_back(earlier.calls > 0 ? "nothing changed in structure" : "nothing changed");
  return fmt::format(
      "compared with {}{}: {}", drawn.compared_with,
      earlier.calls > 0 ? fmt::format(" ({} of work)", duration_text(earlier.duration_ns)) : "",
      fmt::join(parts, ", "));
}

void add_passes(label& text, const std::vector<pass_report>& passes) {
  if (passes.size() == 1) {
    text.add(passes.front().status == pass_status::disabled ? figures_type : caption_type,
             passes.front().name + " " + outcome_text(passes.front()));
    for (const std::string& line : near_miss_lines(passes.front(), heading_reasons_max))
      text.add_wrapped(caption_type, line);
    return;
  }
  std::map<std::pair<pass_status, std::string>, std::vector<std::string>> groups;
  for (const pass_report& each : passes) groups[{each.status, each.disabled_by}].push_back(each.name);
  for (const auto& [outcome, names] : groups) {
    const auto& [status, by] = outcome;
    text.add_wrapped(
        by.empty() ? caption_type : figures_type,
        fmt::format("{}{}{}: {}", status_name(status), by.empty() ? "" : " by ", by, fmt::join(names, ", ")));
  }
}

std::vector<std::string_view> shapes_in(const scene& drawn) {
  std::vector<std::string_view> entries;
  const auto list_if = [&](const auto& parts, std::string_view entry, const auto& is_such) {
    if (std::ranges::any_of(parts, is_such)) entries.push_back(entry);
  };
  const auto is_a = [](vertex_kind kind) {
    return [kind](const box& each) { return each.shown.kind == kind; };
  };
  list_if(drawn.boxes, "○ input", is_a(vertex_kind::input));
  list_if(drawn.boxes, "⛁ constant", is_a(vertex_kind::constant));
  list_if(drawn.boxes, "⛁ put", is_a(vertex_kind::put));
  list_if(drawn.boxes, "▢ operator", is_a(vertex_kind::dataset_operator));
  list_if(drawn.boxes, "▢ call",
          [](const box& each) { return is_call(each.shown.kind) && each.shown.parts.empty(); });
  list_if(drawn.boxes, "▣ fused calls", [](const box& each) { return !each.shown.parts.empty(); });
  list_if(drawn.boxes, "❒ actor", [](const box& each) { return is_actor(each.shown.kind); });
  list_if(drawn.boxes, "◎ outputs", is_a(vertex_kind::outputs));
  list_if(drawn.arrows, "╌○ runs on", [](const arrow& each) { return each.kind == arrow_kind::callee; });
  list_if(drawn.arrows, "⋯▷ becomes", [](const arrow& each) { return each.kind == arrow_kind::succession; });
  list_if(drawn.boxes, "━ critical path", [](const box& each) { return each.is_critical; });
  return entries;
}

}  // namespace

std::vector<std::string> captions_of(const scene& drawn) {
  std::vector<std::string> lines{stage_caption(drawn)};
  if (const std::string others = other_states(total_of(drawn, &box::ran)); !others.empty())
    lines.push_back("besides: " + others);
  if (!drawn.compared_with.empty()) lines.push_back(comparison_caption(drawn));
  return lines;
}

void add_heading(label& text, const scene& drawn) {
  text.add(title_type, drawn.title);
  for (const std::string& line : captions_of(drawn)) text.add(body_type, line);
  const auto failed = std::ranges::find(drawn.boxes, call_state::failed, state_of);
  text.add(trouble_type,
           trouble(total_of(drawn, &box::ran)) +
               (drawn.is_job && failed != drawn.boxes.end() ? ", such as " + failed->shown.name : ""));
  add_passes(text, drawn.passes);
}

void add_legend(label& text, const scene& drawn, const box_fills& fills) {
  std::vector<label::swatch> swatches = fills.legend();
  for (const change mark : {change::added, change::removed, change::changed}) {
    if (std::ranges::count(drawn.boxes, mark, &box::mark) > 0)
      swatches.push_back({fmt::format("{} {}", style_of(mark).sign, change_name(mark)), style_of(mark).fill});
  }
  text.add_swatches(swatches);
  swatches.clear();
  for (const std::string_view entry : shapes_in(drawn)) swatches.push_back({std::string{entry}, paper});
  text.add_swatches(swatches);
}

}  // namespace troupe::detail::dag
