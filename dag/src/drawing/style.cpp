#include "drawing/style.hpp"

#include <fmt/format.h>

#include <algorithm>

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
  if (drawn.state) return drawn.state == progress::skipped;
  return is_call(drawn.shown.kind) && drawn.ran && drawn.ran->calls == 0 && drawn.ran->nodes.empty();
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
}

void add_figures(label& text, const box& drawn) {
  if (drawn.state) {
    text.add(caption_type, style_of(*drawn.state).name);
  } else if (never_ran(drawn) && drawn.ran->note.empty()) {
    text.add(caption_type, "did not run");
  }
  if (drawn.ran) {
    text.add(figures_type, where_and_how_long(*drawn.ran));
    add_parts(text, drawn.shown.parts, drawn.ran->parts);
    if (!drawn.state || drawn.ran->calls > 0) text.add(body_type, drawn.ran->note);
    text.add(trouble_type, trouble(*drawn.ran));
    text.add_wrapped(small_type, drawn.ran->error);
  }
  add_earlier_time(text, drawn);
}

attribute box_label(const box& drawn) {
  const vertex& shown = drawn.shown;
  label text;
  if (shown.kind == vertex_kind::constant) text.add_gap();  // For the cylinder's lid.
  if (drawn.mark != change::none) {
    text.add({.colour = style_of(drawn.mark).line, .bold = true},
             fmt::format("{} {}", style_of(drawn.mark).sign, change_name(drawn.mark)));
  }
  text.add(name_type,
           drawn.repeats.empty()
               ? shown.name
               : fmt::format("{} × {}", shown.function.empty() ? kind_name(shown.kind) : shown.function,
                             drawn.repeats.size() + 1));
  text.add(body_type, shown.detail);
  if (!drawn.repeats.empty()) text.add(small_type, fmt::format("{} … {}", shown.name, drawn.repeats.back()));
  if (!drawn.former_detail.empty()) text.add(caption_type, "was " + drawn.former_detail);
  if (!is_terminal(shown.kind)) {
    text.add(small_type, fmt::format("{}{}{}", shown.parts.empty() ? kind_name(shown.kind) : "fused task",
                                     shown.source.empty() ? "" : " · ", shown.source));
  }
  if (shown.origins.size() > 1)
    text.add(small_type, fmt::format("stands for {} nodes", shown.origins.size()));
  text.add(body_type, shown.placement);
  for (const std::string& reason : drawn.near_misses) text.add_wrapped(caption_type, reason);
  add_figures(text, drawn);
  if (drawn.edges_cut > 0)
    text.add(small_type, counted(static_cast<std::int64_t>(drawn.edges_cut), "more edge", "more edges"));
  return text.finish();
}

attributes box_style(const box& drawn, const node_colours& colours) {
  const vertex_kind kind = drawn.shown.kind;
  attributes style{box_label(drawn),
                   {"fillcolor", is_terminal(kind) || never_ran(drawn) ? paper : colours.fill_for(drawn)}};
  if (is_terminal(kind)) append(style, {{"shape", "ellipse"}, {"margin", "0.04,0.01"}});
  if (is_actor(kind)) append(style, {{"shape", "box3d"}, {"style", "filled"}});
  if (kind == vertex_kind::constant)
    append(style, {{"shape", "cylinder"}, {"style", "filled"}, {"margin", "0.14,0.04"}});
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
  if (drawn.count > 1) parts.push_back(fmt::format("× {}{}", drawn.count, drawn.bytes ? "," : ""));
  if (drawn.bytes) parts.push_back(bytes_text(*drawn.bytes));
  // Graphviz sets a label right against its line.
  return fmt::format("{}{}", parts.empty() || !drawn.label.empty() ? "" : " ", fmt::join(parts, " "));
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
  if (drawn.kind == arrow_kind::succession)
    append(style, {{"style", "dotted"}, {"arrowhead", "empty"}, {"penwidth", "1.6"}});
  return style;
}

}  // namespace

figure styled(const scene& drawn, heading top) {
  const node_colours colours{drawn};
  label text;
  if (top == heading::whole) add_heading(text, drawn);
  add_legend(text, drawn, colours);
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
  for (const box& each : drawn.boxes)
    out.shapes.push_back({fmt::format("n{}", out.shapes.size()), box_style(each, colours)});
  for (const arrow& each : drawn.arrows) out.arrows.push_back({each.from, each.to, arrow_style(each, drawn)});
  return out;
}

}  // namespace troupe::detail::dag
