// The profile is made as JSON, and the text is written from that, so that the two agree.

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "dag/jobs/job_drawing.hpp"
#include "drawing/json.hpp"
#include "drawing/palette.hpp"
#include "drawing/text.hpp"
#include "drawing/words.hpp"
#include "jobs/forecast.hpp"

namespace troupe::detail::dag {
namespace {

constexpr int profile_version = 1;
constexpr std::size_t rows_max = 3;
constexpr std::size_t stragglers_max = 100;
constexpr std::array<const char*, critical_path::part_count> part_keys{
    "running_ns", "queued_ns", "starting_workers_ns", "moving_data_ns", "program_ns"};
constexpr std::array<const char*, critical_path::part_count> part_names{
    "running", "queued", "starting workers", "moving data", "in the program"};

std::int64_t number_at(const json& fields, const char* key) {
  return fields.at(key).get<std::int64_t>();
}

json largest_first(json rows, const char* key, std::size_t limit) {
  auto& all = rows.get_ref<json::array_t&>();
  std::ranges::stable_sort(all, std::greater{},
                           [&](const json& each) { return std::abs(number_at(each, key)); });
  all.resize(std::min(all.size(), limit));
  return rows;
}

json fields_of(const call_event& call, const job_group& group) {
  return {{"id", to_string(call.id)},         {"group", group.name},          {"source", group.totals->site},
          {"worker", to_string(call.worker)}, {"state", name_of(call.state)}, {"work_ns", call.work_ns()}};
}

json stragglers_of(const job_groups& groups, const critical_path& path, std::int64_t elapsed_ns) {
  json rows = json::array();
  for (const job_group& group : groups.all()) {
    for (const call_event* const call : group.kept) {
      if (!group.has_calls() || group.figures.calls < 2 ||
          !is_outlier(call->work_ns(), group.figures.median_ns, elapsed_ns))
        break;
      json& row = rows.emplace_back(fields_of(*call, group));
      row["median_ns"] = group.figures.median_ns;
      row["excess_ns"] = call->work_ns() - group.figures.median_ns;
      row["critical"] = std::ranges::count(path.stretches, call, &critical_path::stretch::call) > 0;
    }
  }
  return largest_first(std::move(rows), "excess_ns", stragglers_max);
}

json fields_of(const critical_path& path, const job_groups& groups) {
  json fields;
  for (std::size_t part = 0; part < part_keys.size(); ++part)
    fields[part_keys.at(part)] = path.parts.at(part);
  fields["estimated_ns"] = path.estimated_ns;
  json by_group = json::array();
  for (const auto& [id, running_ns] : path.running_by_group)
    by_group.push_back({{"group", groups.find(id)->name}, {"running_ns", running_ns}});
  fields["groups"] = largest_first(std::move(by_group), "running_ns", SIZE_MAX);

  std::map<object_id, critical_path::stretch> by_call;
  for (const critical_path::stretch& each : path.stretches) {
    const auto [sum, is_new] = by_call.try_emplace(each.call->id, each);
    if (!is_new) sum->second.running_ns += each.running_ns;
  }
  std::vector<critical_path::stretch> longest;
  longest.reserve(by_call.size());
  for (const auto& [id, each] : by_call) longest.push_back(each);
  std::ranges::stable_sort(longest, std::greater{}, &critical_path::stretch::running_ns);
  fields["calls"] = longest.size();
  fields["longest"] = json::array();
  for (const critical_path::stretch& each :
       std::span{longest}.first(std::min(longest.size(), stragglers_max)))
    fields["longest"].emplace_back(fields_of(*each.call, *groups.find(each.call->group)))["running_ns"] =
        each.running_ns;
  return fields;
}

json profile_of(const job_calls& calls, const job_groups& groups) {
  const job_activity& job = calls.activity;
  run_figures whole;
  const critical_path path{calls, groups};
  const std::int64_t elapsed_ns = std::max<std::int64_t>(job.until_ns - job.started_ns, 1);
  std::int64_t count = 0;
  std::int64_t work_ns = 0;
  std::int64_t actors_work_ns = 0;
  double reserved_ns = 0;
  json rows = json::array();
  for (const job_group& each : groups.all()) {
    const std::int64_t own_ns = each.figures.duration_ns;
    if (each.has_calls()) count += each.totals->submitted;
    if (each.has_calls()) whole.add(each.figures);
    work_ns += own_ns;
    if (each.totals->kind != event_kind::task) actors_work_ns += own_ns;
    reserved_ns += each.totals->cpus * static_cast<double>(own_ns);
    rows.push_back({{"group", each.name}, {"count", each.totals->submitted}, {"work_ns", own_ns}});
  }
  json profile{{"version", profile_version},
               {"job", job.name},
               {"state", job.state},
               {"elapsed_ns", elapsed_ns},
               {"calls", count},
               {"failures", whole.failures},
               {"others", json::object()},
               {"work_ns", work_ns},
               {"actors_work_ns", actors_work_ns},
               {"stragglers", stragglers_of(groups, path, elapsed_ns)},
               {"critical_path", fields_of(path, groups)},
               {"groups", largest_first(std::move(rows), "work_ns", SIZE_MAX)}};
  for (const auto& [state, number] : whole.others) profile["others"][style_of(state).name] = number;
  if (job.cpus <= 0) return profile;
  profile["cpus"] = job.cpus;
  profile["busy"] = reserved_ns / job.cpus / static_cast<double>(elapsed_ns);
  // The path does not lead through calls that have not started.
  if (profile["others"].contains("waiting")) return profile;
  for (const double factor : {2, 4})
    profile["forecasts"].push_back(
        {{"cpus", factor * job.cpus}, {"elapsed_ns", forecast_ns(calls, groups, path, factor * job.cpus)}});
  profile["least_elapsed_ns"] = forecast_ns(calls, groups, path, INFINITY);
  return profile;
}

json changes_between(const json& before, const json& after) {
  std::map<std::string, json> by_name;
  for (const auto& [profile, count, work] :
       {std::tuple{&before, "count_before", "work_before_ns"}, {&after, "count", "work_ns"}}) {
    for (const json& each : profile->at("groups")) {
      json& row = by_name
                      .try_emplace(each.at("group"), json{{"group", each.at("group")},
                                                          {"count", 0},
                                                          {"count_before", 0},
                                                          {"work_ns", 0},
                                                          {"work_before_ns", 0}})
                      .first->second;
      row[count] = each.at("count");
      row[work] = each.at("work_ns");
    }
  }
  json rows = json::array();
  for (auto& [name, row] : by_name) {
    row["change_ns"] = number_at(row, "work_ns") - number_at(row, "work_before_ns");
    rows.push_back(std::move(row));
  }
  return largest_first(std::move(rows), "change_ns", SIZE_MAX);
}

json compared_profile(const job_calls& calls, const job_calls* against) {
  const job_groups groups{calls};
  json profile = profile_of(calls, groups);
  if (!against) return profile;
  json before = profile_of(*against, job_groups{*against, &groups});
  profile["changes"] = changes_between(before, profile);
  profile["against"] = std::move(before);
  return profile;
}

class profile_writer {
public:
  explicit profile_writer(json profile)
      : profile_(std::move(profile)), elapsed_ns_{number_at(profile_, "elapsed_ns")} {}

  std::string write(const std::string& title) && {
    line("{}: {} {}, {} of work in {}", title, time_at(profile_, "elapsed_ns"),
         profile_.at("state") == "running" ? "so far" : "elapsed", time_at(profile_, "work_ns"),
         counted(number_at(profile_, "calls"), "call", "calls"));
    write_outcome();
    write_stragglers();
    write_path();
    write_cpus();
    if (profile_.contains("against")) write_changes();
    return std::move(text_);
  }

private:
  template <class... Parts>
  void line(fmt::format_string<Parts...> pattern, Parts&&... parts) {
    text_ += fmt::format(pattern, std::forward<Parts>(parts)...) + '\n';
  }
  static std::string time_at(const json& fields, const char* key) {
    return number_at(fields, key) == 0 ? "0 s" : duration_text(number_at(fields, key));
  }
  static std::string text_at(const json& fields, const char* key) {
    return one_line(fields.at(key).get<std::string>());
  }
  static std::span<const json> first_rows(const json& rows) {
    return std::span{rows.get_ref<const json::array_t&>()}.first(std::min(rows.size(), rows_max));
  }
  static std::string change_text(std::int64_t change_ns) {
    return (change_ns < 0 ? "-" : "+") + duration_text(std::abs(change_ns));
  }
  static std::string call_text(const json& call) {
    const std::string source = text_at(call, "source");
    return fmt::format("{} {}{}", text_at(call, "group"), text_at(call, "id"),
                       source.empty() ? "" : " (" + source + ")");
  }
  double percent(std::int64_t part_ns) const {
    return 100.0 * static_cast<double>(part_ns) / static_cast<double>(elapsed_ns_);
  }

  void write_outcome() {
    std::vector<std::string> parts;
    if (number_at(profile_, "failures") > 0)
      parts.push_back(count_text(number_at(profile_, "failures")) + " failed");
    for (const auto& [state, count] : profile_.at("others").items())
      parts.push_back(count_text(count.get<std::int64_t>()) + ' ' + state);
    const std::string state = text_at(profile_, "state");
    const char* const end = state == "failed"      ? "The job failed. "
                            : state == "cancelled" ? "The job was cancelled. "
                                                   : "";
    if (*end || !parts.empty())
      line("{}{}", end, parts.empty() ? "" : fmt::format("Of its calls: {}.", fmt::join(parts, ", ")));
    parts.clear();
    for (const json& each : first_rows(profile_.at("groups"))) {
      if (100 * number_at(each, "work_ns") > number_at(profile_, "work_ns"))
        parts.push_back(text_at(each, "group") + ' ' + time_at(each, "work_ns"));
    }
    if (!parts.empty()) line("Most work: {}", fmt::join(parts, ", "));
  }

  void write_stragglers() {
    const json& rows = profile_.at("stragglers");
    if (rows.empty()) return line("\nNo call took much longer than the others of its group.");
    line("\nStragglers{}",
         rows.size() > rows_max ? fmt::format(", the first {} of {}", rows_max, rows.size()) : "");
    for (const json& each : first_rows(rows)) {
      line("  {} {} {}, where the median is {}{}", call_text(each),
           each.at("state") != "running"       ? "took"
           : profile_.at("state") == "running" ? "has run for"
                                               : "was stopped after",
           time_at(each, "work_ns"), time_at(each, "median_ns"),
           each.at("critical") == true ? "; on the critical path" : "");
    }
  }

  void write_path() {
    const json& path = profile_.at("critical_path");
    const std::int64_t estimated_ns = number_at(path, "estimated_ns");
    line("\nCritical path{}",
         percent(estimated_ns) < 1
             ? ""
             : fmt::format(" ({} of it is split by totals, for calls that were not kept one by one)",
                           duration_text(estimated_ns)));
    std::vector<std::string> groups;
    for (const json& each : first_rows(path.at("groups"))) {
      if (percent(number_at(each, "running_ns")) >= 1)
        groups.push_back(text_at(each, "group") + " " + time_at(each, "running_ns"));
    }
    for (std::size_t part = 0; part < part_keys.size(); ++part) {
      const char* const key = part_keys.at(part);
      std::string more = part == critical_path::running && !groups.empty()
                             ? fmt::format("  {}", fmt::join(groups, ", "))
                             : "";
      if (profile_.contains("against"))
        more = fmt::format(
            "  {:>9}{}",
            change_text(number_at(path, key) - number_at(profile_.at("against").at("critical_path"), key)),
            more);
      line("  {:17}{:>9}{:5.0f}%{}", part_names.at(part), time_at(path, key), percent(number_at(path, key)),
           more);
    }
    for (const json& each : first_rows(path.at("longest"))) {
      if (percent(number_at(each, "running_ns")) >= 5 && !profile_.contains("against"))
        line("  {} is {} of it", call_text(each), time_at(each, "running_ns"));
    }
  }

  void write_cpus() {
    if (!profile_.contains("cpus")) return;
    const auto cpus = profile_.at("cpus").get<double>();
    line("\nTasks kept {:g} CPU{} busy {:.0f}% of the time{}.", cpus, cpus == 1 ? "" : "s",
         100 * profile_.at("busy").get<double>(),
         percent(number_at(profile_, "actors_work_ns")) < 1
             ? ""
             : ", and actors worked " + time_at(profile_, "actors_work_ns") + " besides");
    if (!profile_.contains("forecasts")) return line("There is no forecast while calls are waiting.");
    const double gain = percent(elapsed_ns_ - number_at(profile_, "least_elapsed_ns"));
    if (gain < 1)
      return line("No task on the critical path waited long for a CPU, so more nodes would not shorten it.");
    const json& forecasts = profile_.at("forecasts");
    line(
        "It would take about {} on {:g} CPUs, and {} on {:g}. More nodes could gain at most {:.0f}%, down to "
        "{}.",
        time_at(forecasts.front(), "elapsed_ns"), forecasts.front().at("cpus").get<double>(),
        time_at(forecasts.back(), "elapsed_ns"), forecasts.back().at("cpus").get<double>(), gain,
        time_at(profile_, "least_elapsed_ns"));
  }

  void write_changes() {
    const json& before = profile_.at("against");
    line("\nAgainst job {}, which took {}: {}", text_at(before, "job"), time_at(before, "elapsed_ns"),
         change_text(elapsed_ns_ - number_at(before, "elapsed_ns")));
    for (const json& each : first_rows(profile_.at("changes"))) {
      line("  {}: {} of work, from {} in {} to {} in {}", text_at(each, "group"),
           change_text(number_at(each, "change_ns")), time_at(each, "work_before_ns"),
           counted(number_at(each, "count_before"), "call", "calls"), time_at(each, "work_ns"),
           counted(number_at(each, "count"), "call", "calls"));
    }
  }

  const json profile_;
  const std::int64_t elapsed_ns_;
  std::string text_;
};

}  // namespace

std::string profile_text(const job_calls& calls, const job_calls* against) {
  return profile_writer(compared_profile(calls, against)).write(title_of(calls.activity));
}

std::string profile_json(const job_calls& calls, const job_calls* against) {
  return text_of(compared_profile(calls, against));
}

}  // namespace troupe::detail::dag
