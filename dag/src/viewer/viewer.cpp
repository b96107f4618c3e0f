#include "viewer/viewer.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "drawing/heading.hpp"
#include "drawing/json.hpp"
#include "drawing/picture.hpp"
#include "drawing/words.hpp"
#include "scenes/stages.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::dag {
namespace {

constexpr std::size_t reasons_max = 8;
/// A page may have a dozen expanded pictures, and each needs a layout.
constexpr std::size_t expanded_size_max = 1500;

constexpr std::size_t members_max = 1000;

constexpr std::string_view page =
#include "viewer/page.inc"
    ;

/// The page cannot lay out a graph, so it gets a finished picture of each scene and hides parts as needed.
class page_data {
public:
  page_data(const graph_record& drawn, const drawing_options& options) : drawn_{drawn}, options_{options} {}

  void add_step(const std::string& stage, const baseline* against = nullptr) {
    drawing_options wanted = options_;
    wanted.stage = stage;
    wanted.diff = stage != "built" && stage != "executed";
    json step{{"name", against ? "against" : stage}};
    wanted.expand = false;
    try {
      describe(step, compose(drawn_, wanted, against));
    } catch (const input_error& failure) {
      // The root that was asked for may be gone at this stage.
      step["notes"] = {failure.what()};
      step["panes"] = json::array();
    }
    steps_.push_back(std::move(step));
  }

  json finish(const scene& first, bool has_baseline) && {
    return {{"title", first.title},
            {"first", has_baseline ? "against" : first.stage},
            {"steps", std::move(steps_)},
            {"pictures", std::move(pictures_)}};
  }

private:
  void describe(json& step, const scene& whole) {
    std::vector<std::string> notes = captions_of(whole);
    for (const pass_report& each : whole.passes) {
      const bool is_own = each.name == whole.stage;
      if (is_own) step["status"] = status_name(each.status);
      if (is_own || each.status == pass_status::disabled)
        notes.push_back(each.name + " " + outcome_text(each));
      if (is_own && each.status != pass_status::disabled)
        notes.back() += " (" + duration_text(each.duration_ns) + ")";
      if (is_own) std::ranges::move(near_miss_lines(each, reasons_max), std::back_inserter(notes));
    }
    step["notes"] = notes;
    if (whole.compared_with.empty()) return step["panes"].push_back(pane(whole.stage, whole));
    step["panes"].push_back(pane("Before: " + whole.compared_with, earlier_half(whole)));
    step["panes"].push_back(pane("After: " + whole.stage, without(whole, change::removed)));
  }

  static scene earlier_half(const scene& whole) {
    scene half = without(whole, change::added);
    for (box& each : half.boxes) {
      each.ran = std::exchange(each.ran_before, std::nullopt);
      if (!each.former_detail.empty()) each.shown.detail = std::exchange(each.former_detail, {});
      if (each.mark == change::changed) each.shown.placement = {};
      if (each.mark == change::changed) each.shown.origins = {};
      each.near_misses.clear();
      each.members.clear();
      if (each.count_before > 0) each.count = std::exchange(each.count_before, 0);
      each.is_critical = false;
    }
    for (arrow& each : half.arrows) {
      each.bytes.reset();
      each.is_critical = false;
    }
    return half;
  }

  json pane(const std::string& title, const scene& whole) {
    if (options_.expand || whole.is_expanded) return {{"title", title}, {"picture", add_picture(whole)}};
    const scene brief = collapsed(whole);
    json made{{"title", title}, {"picture", add_picture(brief)}};
    if (brief.boxes.size() < whole.boxes.size() && layout_size(whole) <= expanded_size_max)
      made["expanded"] = add_picture(whole);
    return made;
  }

  /// Returns the picture's position. Most passes change nothing, so most pictures are there already.
  std::size_t add_picture(const scene& shown) {
    json made{{"nodes", json::array()}, {"edges", json::array()}};
    for (const box& each : shown.boxes) {
      json& node = made["nodes"].emplace_back(as_json(each));
      node["repeats"] = each.repeats;
      node["near_misses"] = each.near_misses;
      node["members"] = json::array();
      for (const single_call& call :
           std::span{each.members}.first(std::min(each.members.size(), members_max)))
        node["members"].push_back(as_json(call));
      node["count"] = each.count;
    }
    for (const arrow& each : shown.arrows) made["edges"].push_back({each.from, each.to});
    const auto [known, is_new] =
        positions_.try_emplace(made.dump(-1, ' ', false, json::error_handler_t::replace), pictures_.size());
    if (!is_new) return known->second;
    try {
      made["svg"] = picture(shown, "svg", heading::legend_only);
    } catch (const input_error& too_large) {
      made = {{"refusal", too_large.what()}};
    }
    pictures_.push_back(std::move(made));
    return known->second;
  }

  const graph_record& drawn_;
  const drawing_options& options_;
  json steps_ = json::array();
  json pictures_ = json::array();
  std::unordered_map<std::string, std::size_t> positions_;
};

}  // namespace

std::string write_viewer(const graph_record& drawn, const drawing_options& options, const baseline* against) {
  const scene first = compose(drawn, options, against);
  page_data data{drawn, options};
  for (const std::string& stage : stage_names(drawn)) data.add_step(stage);
  if (against) data.add_step(first.stage, against);

  std::string text =
      std::move(data).finish(first, against != nullptr).dump(-1, ' ', false, json::error_handler_t::replace);
  // Without `<`, the data can neither end the script element nor open a comment.
  boost::replace_all(text, "<", "\\u003c");
  return boost::replace_first_copy(std::string{page}, "%DATA%", text);
}

}  // namespace troupe::detail::dag
