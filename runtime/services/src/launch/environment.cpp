#include "services/launch/environment.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <sstream>

#include "base/system.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

constexpr const char* worker_variable = "TROUPE_WORKER";
constexpr const char* program_variable = "TROUPE_JOB";

std::string_view name_in(std::string_view variable) {
  return variable.substr(0, variable.find('='));
}

bool is_order(std::string_view name) {
  return name == worker_variable || name == program_variable;
}

void require_read(const std::istringstream& fields, const char* name) {
  if (!fields) throw input_error{fmt::format("{} is for troupe's nodes to set: unset it", name)};
}

}  // namespace

std::string as_variable(const worker_orders& orders) {
  return fmt::format("{}={} {} {} {:d} {}", worker_variable, orders.self.packed(),
                     orders.job.program.packed(), orders.job.max_cpus, orders.keeps_records,
                     orders.launched_ns);
}

std::string as_variable(const program_orders& orders) {
  std::string text = fmt::format("{}={} {} {} {}", program_variable, orders.job_name,
                                 static_cast<std::uint32_t>(orders.node), orders.max_cpus, orders.recovery);
  for (const std::string& variable : orders.environment) text += fmt::format(" {}", name_in(variable));
  return text;
}

std::optional<worker_orders> take_worker_orders() {
  std::istringstream fields{environment_variable(worker_variable)};
  if (fields.view().empty()) return std::nullopt;
  std::uint64_t self = 0;
  std::uint64_t job = 0;
  double max_cpus = 0;
  bool keeps_records = false;
  std::int64_t launched_ns = 0;
  fields.imbue(std::locale::classic());
  fields >> self >> job >> max_cpus >> keeps_records >> launched_ns;
  require_read(fields, worker_variable);
  unsetenv(worker_variable);
  return worker_orders{
      codec<endpoint>::decode(self), {codec<endpoint>::decode(job), max_cpus}, keeps_records, launched_ns};
}

std::optional<program_orders> read_program_orders() {
  std::istringstream fields{environment_variable(program_variable)};
  if (fields.view().empty()) return std::nullopt;
  program_orders orders;
  std::uint32_t node = 0;
  fields.imbue(std::locale::classic());
  fields >> orders.job_name >> node >> orders.max_cpus >> orders.recovery;
  require_read(fields, program_variable);
  orders.node = static_cast<node_id>(node);
  for (std::string name; fields >> name;)
    orders.environment.push_back(name + "=" + environment_variable(name.c_str()));
  return orders;
}

std::vector<std::string> troupe_variables() {
  std::vector<std::string> variables;
  for (char** each = environ; *each; ++each) {
    const std::string_view name = name_in(*each);
    const bool names_cluster = name == "TROUPE_HOME" || name == "TROUPE_LOCAL" || name == "TROUPE_ADDRESS" ||
                               name == "TROUPE_CREDENTIALS" || name == "TROUPE_COMMAND" ||
                               name == "TROUPE_ENVIRONMENTS";
    if (name.starts_with("TROUPE_") && !is_order(name) && !names_cluster) variables.emplace_back(*each);
  }
  return variables;
}

std::vector<std::string> environment_with(const std::vector<std::string>& changes) {
  std::map<std::string_view, std::string_view> by_name;
  for (char** each = environ; *each; ++each) {
    if (!is_order(name_in(*each))) by_name.emplace(name_in(*each), *each);
  }
  for (const std::string& each : changes) by_name.insert_or_assign(name_in(each), each);

  std::vector<std::string> variables;
  variables.reserve(by_name.size());
  for (const auto& [name, variable] : by_name) variables.emplace_back(variable);
  return variables;
}

std::string working_folder() {
  std::error_code removed;
  return std::filesystem::current_path(removed);
}

}  // namespace troupe::detail
