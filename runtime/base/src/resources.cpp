#include "base/resources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/system.hpp"

namespace troupe::detail {
namespace {

/// The empty key, which no named resource can have.
const std::string cpu_key;

}  // namespace

resource_set::resource_set(double cpus, const std::map<std::string, double>& named) {
  const auto add = [&](const std::string& name, double amount) {
    if (amount > 0) units_[name] = std::max<std::int64_t>(1, std::llround(amount * units_per_one));
  };
  add(cpu_key, cpus);
  for (const auto& [name, amount] : named) add(name, amount);
}

resource_set& resource_set::operator+=(const resource_set& other) {
  for (const auto& [name, units] : other.units_) units_[name] += units;
  return *this;
}

resource_set& resource_set::operator-=(const resource_set& other) {
  for (const auto& [name, units] : other.units_) units_[name] -= units;
  return *this;
}

bool resource_set::covers(const resource_set& wanted) const {
  return std::ranges::all_of(wanted.units_, [&](const auto& each) {
    return each.second == 0 || units_of(each.first) >= each.second;
  });
}

bool resource_set::overlaps(const resource_set& other) const {
  return std::ranges::any_of(other.units_, [&](const auto& each) { return units_of(each.first) > 0; });
}

bool resource_set::is_overdrawn() const {
  return std::ranges::any_of(units_,
                             [](const auto& each) { return each.first != cpu_key && each.second < 0; });
}

void resource_set::widen(const resource_set& other) {
  for (const auto& [name, units] : other.units_) units_[name] = std::max(units_[name], units);
}

resource_set resource_set::only_cpus() const {
  return {cpus(), {}};
}

resource_set resource_set::beyond(const resource_set& other) const {
  resource_set excess = *this;
  std::erase_if(excess.units_, [&](const auto& each) { return each.second <= other.units_of(each.first); });
  return excess;
}

double resource_set::cpus() const {
  return amount(cpu_key);
}

double resource_set::amount(const std::string& name) const {
  return static_cast<double>(units_of(name)) / units_per_one;
}

std::string resource_set::describe(const resource_set& scope) const {
  std::vector<std::string> parts;
  for (const auto& [name, units] : scope.units_) {
    const double count = amount(name);
    if (name == memory_resource) {
      parts.push_back(format_bytes(static_cast<std::uint64_t>(std::max(count, 0.0))) + " of memory");
    } else if (name == cpu_key || name == gpu_resource) {
      parts.push_back(
          fmt::format("{:g} {}{}", count, name == cpu_key ? "CPU" : "GPU", count == 1 ? "" : "s"));
    } else {
      parts.push_back(fmt::format("{:g} {}", count, name));
    }
  }
  return parts.empty() ? "nothing" : fmt::to_string(fmt::join(parts, " and "));
}

std::int64_t resource_set::units_of(const std::string& name) const {
  const auto found = units_.find(name);
  return found == units_.end() ? 0 : found->second;
}

}  // namespace troupe::detail
