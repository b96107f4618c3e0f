#include "troupe/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "drawing/text.hpp"
#include "drawing/words.hpp"
#include "troupe/errors.hpp"

namespace troupe {
namespace {

using namespace detail::dag;

constexpr std::size_t names_max = 6;
constexpr std::size_t reasons_max = 20;

void print_line(std::ostream& out, std::string_view text) {
  out << one_line(text) << '\n';
}

void print_names(std::ostream& out, std::string_view what, const std::vector<std::string>& names) {
  if (names.empty()) return;
  const std::span shown = std::span{names}.first(std::min(names.size(), names_max));
  print_line(out, fmt::format(
                      "  {}: {}{}", what, fmt::join(shown, ", "),
                      names.size() > names_max ? fmt::format(" and {} more", names.size() - names_max) : ""));
}

}  // namespace

pass_report optimization_report::operator[](std::string_view pass) const {
  const auto found = std::ranges::find(passes, pass, &pass_report::name);
  if (found != passes.end()) return *found;
  std::vector<std::string_view> names(passes.size());
  std::ranges::transform(passes, names.begin(), &pass_report::name);
  throw input_error{fmt::format("there is no pass '{}'; the passes are {}", pass, fmt::join(names, ", "))};
}

std::ostream& operator<<(std::ostream& out, const optimization_report& report) {
  if (report.passes.empty()) out << "no pass applies to this graph\n";
  for (const pass_report& each : report.passes) {
    const std::string time =
        each.status == pass_status::disabled ? "" : fmt::format(" ({})", duration_text(each.duration_ns));
    print_line(out, fmt::format("{} {}{}", each.name, outcome_text(each), time));
    print_names(out, "added", each.added);
    print_names(out, "removed", each.removed);
    print_names(out, "replaced", each.replaced);
    print_names(out, "changed", each.changed);
    for (const std::string& line : near_miss_lines(each, reasons_max)) print_line(out, "  " + line);
  }
  return out;
}

std::ostream& operator<<(std::ostream& out, const check_report& report) {
  for (const auto& [stage, result] : report.trials) print_line(out, fmt::format("{}: {}", stage, result));
  if (report.agrees()) return out << "no pass changes the result\n";
  if (report.culprit == "built") return out << "the result differs from run to run, before any pass\n";
  return out << report.culprit << " is the first pass that changes the result\n";
}

}  // namespace troupe
