#include "drawing/style.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "drawing/text.hpp"
#include "drawing/words.hpp"

namespace troupe::detail::dag {
namespace {

/// These have nearly the same widths, so an SVG fits its boxes in whichever the viewer has.
constexpr auto font = "DejaVu Sans,Verdana,sans-serif";
constexpr auto ink = "#1f2933";
constexpr auto soft_ink = "#52606d";
constexpr auto alarm = "#b3261e";
constexpr auto paper = "#ffffff";
constexpr auto neutral_fill = "#f0f3f6";
/// Tints of Okabe and Ito's palette, which was made for colour-blind readers.
constexpr std::array node_fills{"#c4e4f7", "#fbdca0", "#b5e6d3", "#efd0e1", "#faf5b8", "#d9d9d9"};

struct type_style {
  int points = 10;
  const char* colour = ink;
  bool bold = false;
};

constexpr type_style title_type{.points = 18, .bold = true};
constexpr type_style name_type{.points = 14, .bold = true};
constexpr type_style body_type{.points = 11};
constexpr type_style figures_type{.points = 11, .bold = true};
constexpr type_style trouble_type{.points = 11, .colour = alarm, .bold = true};
constexpr type_style caption_type{.points = 11, .colour = soft_ink};
constexpr type_style small_type{.points = 9, .colour = soft_ink};

std::string set_in(const type_style& type, const std::string& line) {
  return fmt::format(R"(<font point-size="{}" color="{}">{}</font>)", type.points, type.colour,
                     type.bold ? "<b>" + escaped(line) + "</b>" : escaped(line));
}

/// An HTML-like label of centred lines.
class label {
public:
  void add(const type_style& type, std::string_view text) {
    for (const std::string& line : printable_lines(text)) add_markup(set_in(type, line));
  }

  void add_markup(std::string_view markup) { rows_ += fmt::format("<tr><td>{}</td></tr>", markup); }

  void add_gap() { rows_ += R"(<tr><td height="10"></td></tr>)"; }

  attribute finish() const {
    if (rows_.empty()) return {"label", ""};
    return {"label", R"(<table border="0" cellspacing="0" cellpadding="1">)" + rows_ + "</table>", true};
  }

private:
  std::string rows_;
};

/// Gives each node of the cluster a fill, unless there are too many to tell apart.
class node_colours {
public:
  explicit node_colours(const run_figures& total) {
    if (total.nodes.size() <= node_fills.size()) nodes_ = total.nodes;
  }

  const char* fill_for(const std::optional<run_figures>& ran) const {
    if (!ran || ran->nodes.size() != 1 || nodes_.empty()) return neutral_fill;
    return node_fills[std::ranges::find(nodes_, ran->nodes.front()) - nodes_.begin()];
  }

  void add_legend(label& heading, const graph& drawn) const {
    std::string cells;
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      const auto filled = [&](const vertex& each) { return fill_for(each.ran) == node_fills[index]; };
      if (std::ranges::none_of(drawn.vertices, filled)) continue;
      cells += fmt::format(R"(<td bgcolor="{}">{}</td>)", node_fills[index],
                           set_in({}, printable_lines("node " + nodes_[index]).front()));
    }
    if (cells.empty()) return;
    heading.add_markup(R"(<table border="0" cellspacing="6" cellpadding="4"><tr>)" + cells + "</tr></table>");
  }

private:
  std::vector<std::string> nodes_;
};

run_figures total_of(const graph& drawn) {
  run_figures total;
  for (const vertex& each : drawn.vertices) {
    if (!each.ran) continue;
    for (const std::string& node : each.ran->nodes) total.add_node(node);
    total.calls += each.ran->calls;
    total.retries += each.ran->retries;
    total.failures += each.ran->failures;
  }
  return total;
}

std::string caption(const graph& drawn, const run_figures& total) {
  if (drawn.stage != "executed") return "as " + drawn.stage;
  if (total.calls == 0) return "executed: no finished call was recorded";
  return fmt::format("executed: {} on {}", counted(total.calls, "call", "calls"),
                     counted(std::ssize(total.nodes), "node", "nodes"));
}

attribute heading(const graph& drawn, const run_figures& total, const node_colours& colours) {
  label text;
  text.add(title_type, drawn.title);
  text.add(caption_type, caption(drawn, total));
  text.add(trouble_type, trouble(total));
  colours.add_legend(text, drawn);
  text.add_gap();
  return text.finish();
}

bool is_input(vertex_kind kind) {
  return kind == vertex_kind::input || kind == vertex_kind::item;
}

bool never_ran(const vertex& drawn) {
  return is_call(drawn.kind) && drawn.ran && drawn.ran->calls == 0;
}

attribute vertex_label(const vertex& drawn) {
  label text;
  text.add(name_type, drawn.name);
  text.add(body_type, drawn.detail);
  if (!is_input(drawn.kind)) {
    text.add(small_type,
             fmt::format("{}{}{}", kind_name(drawn.kind), drawn.source.empty() ? "" : " · ", drawn.source));
  }
  if (never_ran(drawn)) text.add(caption_type, "did not run");
  if (drawn.ran) {
    text.add(figures_type, where_and_how_long(*drawn.ran));
    text.add(body_type, drawn.ran->note);
    text.add(trouble_type, trouble(*drawn.ran));
  }
  return text.finish();
}

attributes vertex_style(const vertex& drawn, const node_colours& colours) {
  attributes style{vertex_label(drawn)};
  if (is_input(drawn.kind)) {
    style.insert(style.end(), {{"shape", "ellipse"}, {"margin", "0.04,0.01"}, {"fillcolor", paper}});
  } else {
    style.push_back({"fillcolor", colours.fill_for(drawn.ran)});
  }
  if (is_actor(drawn.kind)) style.insert(style.end(), {{"shape", "box3d"}, {"style", "filled"}});
  if (never_ran(drawn)) style.insert(style.end(), {{"style", "rounded,filled,dashed"}, {"fillcolor", paper}});
  if (drawn.ran && drawn.ran->failures > 0) style.insert(style.end(), {{"color", alarm}, {"penwidth", "3"}});
  return style;
}

attributes edge_style(const edge& drawn, const vertex& to) {
  attributes style;
  // Heavy edges stay short and straight: items line up under their input, and a method under its actor.
  if (to.kind == vertex_kind::item || drawn.role == edge_role::callee) style.push_back({"weight", "2"});
  if (!drawn.label.empty()) style.push_back({"label", plain_label(drawn.label)});
  if (drawn.role == edge_role::callee)
    style.insert(style.end(), {{"style", "dashed"}, {"arrowhead", "odot"}});
  return style;
}

}  // namespace

figure styled(const graph& drawn) {
  const run_figures total = total_of(drawn);
  const node_colours colours{total};
  figure out{.style = {heading(drawn, total, colours),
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
  for (const vertex& each : drawn.vertices) {
    for (const edge& input : each.inputs)
      out.arrows.push_back({input.from, out.shapes.size(), edge_style(input, each)});
    out.shapes.push_back({fmt::format("n{}", each.id), vertex_style(each, colours)});
  }
  return out;
}

}  // namespace troupe::detail::dag
