#include "worker/far_attachment.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <thread>

#include "base/machine/home.hpp"
#include "services/launch/child.hpp"
#include "services/launch/environment.hpp"
#include "services/launch/programs.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {

bool attaches_from_afar(const std::string& address) {
  if (address.empty() || read_program_orders()) return false;
  if (!environment_variable("TROUPE_CREDENTIALS").empty()) return true;
  // As after `troupe up`.
  const home state;
  const auto known = state.identity();
  return known && known->listen.empty() && state.running_nodes().empty();
}

node_id start_bridge(const std::string& address) {
  const std::string chosen = environment_variable("TROUPE_COMMAND");
  const auto command = chosen.empty() ? find_on_path("troupe") : std::filesystem::path{chosen};
  if (!command)
    throw error{
        "attaching without a node takes the `troupe` command: put it on the PATH, or name it in "
        "TROUPE_COMMAND"};
  pipe_ends report = make_pipe();
  // It ends by itself, once it has passed on the program's last messages.
  const child bridge{child_config{.executable = *command,
                                  .arguments = {"troupe", "bridge", "--address=" + address},
                                  .environment = environment_with({}),
                                  .output = report.writing.get(),
                                  .outlives_parent = true}};
  report.writing = {};
  std::thread{[pid = bridge.pid()] { waitpid(pid, nullptr, 0); }}.detach();
  const std::string said = read_line(report.reading, std::chrono::seconds{30});
  if (!said.starts_with("ready "))
    throw error{said.empty() ? fmt::format("{} did not connect to {}", command->string(), address) : said};
  return static_cast<node_id>(std::stoul(said.substr(said.find(' '))));
}

}  // namespace troupe::detail
