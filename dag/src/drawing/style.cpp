#include "drawing/style.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <cmath>
#include <map>
#include "drawing/heading.hpp"
#include "drawing/text.hpp"
#include "drawing/words.hpp"

namespace troupe::detail::dag {
namespace {

/// These fonts have nearly the same widths, so an SVG's text fits its boxes whichever the viewer has.
constexpr auto font = "DejaVu Sans,Verdana,sans-serif";
constexpr std::size_t parts_listed_max = 5;

void append(attributes& style, const attributes& more) {
  style.insert(style.end(), more.begin(), more.end());
}

bool is_terminal(vertex_kind kind) {
  return kind == vertex_kind::input || kind == vertex_kind::item || kind == vertex_kind::outputs;
}

bool never_ran(const box& drawn) {
  return is_call(drawn.shown.kind) && drawn.ran && drawn.ran->calls == 0 && drawn.ran->nodes.empty() &&
         state_of(drawn) != call_state::running;
}

bool is_value(vertex_kind kind) {
  return kind == vertex_kind::constant || kind == vertex_kind::put;
}

void add_parts(label& text, const std::vector<std::string>& names,
               const std::vector<fused_stage>& fused_stages) {
  const auto line_for = [&](std::size_t index) {
    return fmt::format("{} {}", names.at(index), duration_text(fused_stages[index].duration_ns));
  };
  if (fused_stages.size() > parts_listed_max) {
    return text.add(body_type, "slowest: " + line_for(std::ranges::max_element(fused_stages, {},
                                                                               &fused_stage::duration_ns) -
                                                      fused_stages.begin()));
  }
  for (std::size_t index = 0; index < fused_stages.size(); ++index) text.add(body_type, line_for(index));
}

void add_earlier_time(label& text, const box& drawn) {
  if (!drawn.ran_before || drawn.ran_before->calls == 0) return;
  const auto then = static_cast<double>(drawn.ran_before->duration_ns);
  const auto now = static_cast<double>(drawn.ran ? drawn.ran->duration_ns : 0);
  const std::string ratio = then > 0 && now > 0 && std::max(now / then, then / now) >= 1.1
                                ? fmt::format(", now {:.1f} × {}", std::max(now / then, then / now),
                                              now > then ? "slower" : "faster")
                                : "";
  text.add(body_type, fmt::format("took {} before{}", duration_text(drawn.ran_before->duration_ns), ratio));
  if (drawn.count_before > 0 && drawn.count_before != drawn.count)
    text.add(body_type, fmt::format("was × {}", count_text(drawn.count_before)));
}

void add_state(label& text, const box& drawn, bool says_done) {
  const std::optional<call_state> state = state_of(drawn);
  if (!state) return;
  if (drawn.count > 1 && !drawn.ran->others.empty()) return text.add(figures_type, other_states(*drawn.ran));
  if (state == call_state::not_run) return text.add(caption_type, "not run: an argument failed");
  if (state == call_state::succeeded ? says_done : state != call_state::failed)
    text.add(caption_type, style_of(*state).name);
}

void add_spread(label& text, const box& drawn) {
  const run_figures& ran = *drawn.ran;
  if (ran.calls > 1 && ran.slowest_ns > 0)
    text.add(body_type, fmt::format("median {}, slowest {}", duration_text(ran.median_ns),
                                    duration_text(ran.slowest_ns)));
  if (ran.waited_ns > 0)
    text.add(body_type, fmt::format("and {} waiting for other calls", duration_text(ran.waited_ns)));
  if (drawn.count == 1 && drawn.shown.group == 0) return;
  std::vector<std::string> parts;
  if (ran.queued_ns > 0)
    parts.push_back(fmt::format("queued {}{}",
                                duration_text(ran.queued_ns / std::max<std::int64_t>(ran.calls, 1)),
                                ran.calls > 1 ? " on average" : ""));
  if (ran.result_bytes > 0) parts.push_back("made " + bytes_text(ran.result_bytes));
  text.add(body_type, fmt::to_string(fmt::join(parts, ", ")));
}

void add_figures(label& text, const box& drawn, bool says_done) {
  if (drawn.ran && drawn.shown.kind == vertex_kind::put) {
    text.add(figures_type, bytes_text(drawn.ran->result_bytes));
  } else if (drawn.ran) {
    text.add(figures_type, where_and_how_long(*drawn.ran, drawn.count > 1));
    if (drawn.times_median > 0)
      text.add(trouble_type, fmt::format("▲ {} × the median", count_text(std::llround(drawn.times_median))));
    add_spread(text, drawn);
    add_parts(text, drawn.shown.parts, drawn.ran->parts);
    text.add(body_type, drawn.ran->note);
    add_state(text, drawn, says_done);
    text.add(trouble_type, trouble(*drawn.ran));
    text.add_wrapped(small_type, drawn.ran->error);
  }
  add_earlier_time(text, drawn);
}

std::string headline_of(const box& drawn) {
  const vertex& shown = drawn.shown;
  if (drawn.is_single) return shown.function;
  if (drawn.count <= 1) return shown.name;
  const std::string_view stem = drawn.repeats.empty()    ? shown.name
                                : shown.function.empty() ? kind_name(shown.kind)
                                                         : shown.function;
  return fmt::format("{} × {}", stem, count_text(drawn.count));
}

attribute box_label(const box& drawn, bool says_done) {
  const vertex& shown = drawn.shown;
  label text;
  if (is_value(shown.kind)) text.add_gap();  // For the cylinder's lid.
  if (drawn.mark != change::none) {
    text.add({.colour = style_of(drawn.mark).line, .bold = true},
             fmt::format("{} {}", style_of(drawn.mark).sign, change_name(drawn.mark)));
  }
  text.add(name_type, headline_of(drawn));
  if (drawn.is_single) text.add(body_type, shown.name);
  text.add(body_type, shown.detail);
  if (!drawn.repeats.empty() && shown.group == 0)
    text.add(small_type, fmt::format("{} … {}", shown.name, drawn.repeats.back()));
  if (!drawn.former_detail.empty()) text.add(caption_type, "was " + drawn.former_detail);
  if (!is_terminal(shown.kind)) {
    text.add(small_type, fmt::format("{}{}{}", shown.parts.empty() ? kind_name(shown.kind) : "fused task",
                                     shown.source.empty() ? "" : " · ", shown.source));
  }
  if (shown.origins.size() > 1)
    text.add(small_type, fmt::format("stands for {} nodes", shown.origins.size()));
  text.add(body_type, shown.placement);
  for (const std::string& reason : drawn.near_misses) text.add_wrapped(caption_type, reason);
  add_figures(text, drawn, says_done);
  if (drawn.edges_cut > 0)
    text.add(small_type, counted(static_cast<std::int64_t>(drawn.edges_cut), "more edge", "more edges"));
  return text.finish();
}

attributes box_style(const box& drawn, const box_fills& fills) {
  const vertex_kind kind = drawn.shown.kind;
  const bool is_blank = is_terminal(kind) || (never_ran(drawn) && !fills.show_states());
  attributes style{box_label(drawn, fills.show_states()),
                   {"fillcolor", is_blank ? paper : fills.fill_for(drawn)}};
  if (is_terminal(kind)) append(style, {{"shape", "ellipse"}, {"margin", "0.04,0.01"}});
  if (is_actor(kind)) append(style, {{"shape", "box3d"}, {"style", "filled"}});
  if (is_value(kind)) append(style, {{"shape", "cylinder"}, {"style", "filled"}, {"margin", "0.14,0.04"}});
  if (kind == vertex_kind::outputs || !drawn.shown.parts.empty()) append(style, {{"peripheries", "2"}});
  if (drawn.is_critical) append(style, {{"color", ink}, {"penwidth", "2.4"}});
  if (drawn.mark != change::none)
    append(style, {{"color", style_of(drawn.mark).line}, {"fillcolor", style_of(drawn.mark).fill}});
  if (never_ran(drawn) || drawn.mark == change::removed)
    append(style, {{"style", is_call(kind) ? "rounded,filled,dashed" : "filled,dashed"}});
  if (drawn.ran && drawn.ran->failures > 0) append(style, {{"color", alarm}, {"penwidth", "3"}});
  return style;
}

std::string arrow_text(const arrow& drawn, const scene& whole) {
  std::vector<std::string> parts;
  const bool is_mark_implied =
      whole.boxes[drawn.from].mark == drawn.mark || whole.boxes[drawn.to].mark == drawn.mark;
  if (drawn.mark != change::none && !is_mark_implied) parts.emplace_back(style_of(drawn.mark).sign);
  if (!drawn.label.empty()) parts.push_back(drawn.label);
  if (drawn.count > 1)
    parts.push_back(fmt::format("× {}{}", count_text(drawn.count), drawn.bytes ? "," : ""));
  if (drawn.bytes) parts.push_back(bytes_text(*drawn.bytes));
  // Graphviz sets a label right against its line.
  return fmt::format("{}{}",
                     parts.empty() || (!drawn.label.empty() && drawn.kind == arrow_kind::argument) ? "" : " ",
                     fmt::join(parts, " "));
}

attributes arrow_style(const arrow& drawn, const scene& whole) {
  attributes style;
  // Heavy edges stay short and straight: items line up under their input, and a method under its actor.
  if (whole.boxes[drawn.to].shown.kind == vertex_kind::item || drawn.kind == arrow_kind::callee)
    append(style, {{"weight", "2"}});
  if (const std::string text = arrow_text(drawn, whole); !text.empty())
    append(style, {{"label", plain_label(text)}});
  if (drawn.is_critical) append(style, {{"color", ink}, {"penwidth", "2.8"}});
  if (drawn.mark != change::none) append(style, {{"color", style_of(drawn.mark).line}});
  if (drawn.mark == change::removed || drawn.kind == arrow_kind::after) append(style, {{"style", "dashed"}});
  if (drawn.kind == arrow_kind::callee) append(style, {{"style", "dashed"}, {"arrowhead", "odot"}});
  if (drawn.kind == arrow_kind::started) append(style, {{"style", "dotted"}, {"arrowhead", "vee"}});
  if (drawn.kind == arrow_kind::nested || drawn.kind == arrow_kind::returned)
    append(style, {{"arrowhead", "empty"}});
  // The edge that leads the other way already ranks the two.
  if (drawn.kind == arrow_kind::returned) append(style, {{"constraint", "false"}});
  if (drawn.kind == arrow_kind::outlier)
    append(style, {{"style", "dotted"}, {"arrowhead", "none"}, {"color", alarm}});
  if (drawn.kind == arrow_kind::succession)
    append(style, {{"style", "dotted"}, {"arrowhead", "empty"}, {"penwidth", "1.6"}});
  return style;
}

}  // namespace

figure styled(const scene& drawn, heading top) {
  const box_fills fills{drawn};
  label text;
  if (top == heading::whole) add_heading(text, drawn);
  add_legend(text, drawn, fills);
  text.add_gap();
  figure out{.style = {text.finish(),
                       {"labelloc", "t"},
                       {"fontname", font},
                       {"pad", "0.25"},
                       {"nodesep", "0.4"},
                       {"ranksep", "0.45"}},
             .shape_defaults = {{"shape", "box"},
                                {"style", "rounded,filled"},
                                {"margin", "0.14,0.12"},
                                {"color", soft_ink},
                                {"fontname", font}},
             .arrow_defaults = {{"color", soft_ink},
                                {"arrowsize", "0.8"},
                                {"penwidth", "1.2"},
                                {"fontname", font},
                                {"fontsize", "11"},
                                {"fontcolor", ink}}};
  std::map<std::string_view, std::size_t> frames;
  for (const box& each : drawn.boxes) {
    figure::shape& added =
        out.shapes.emplace_back(figure::shape{fmt::format("n{}", out.shapes.size()), box_style(each, fills)});
    if (each.shown.scope.empty()) continue;
    const auto [frame, is_new] = frames.try_emplace(each.shown.scope, frames.size());
    added.frame = frame->second;
    if (!is_new) continue;
    label title;
    title.add(figures_type, each.shown.scope);
    out.frames.push_back({title.finish(), {"labeljust", "l"}, {"style", "rounded"}, {"color", "#9aa5b1"}});
  }
  for (const arrow& each : drawn.arrows) out.arrows.push_back({each.from, each.to, arrow_style(each, drawn)});
  return out;
}

}  // namespace troupe::detail::dag
