#include "dashboard/manager.hpp"

#include <spdlog/spdlog.h>

#include "base/machine/home.hpp"
#include "protocol/messages/objects.hpp"
#include "services/launch/child.hpp"
#include "services/launch/environment.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

struct dashboard_due {};

class dashboard_manager final : public service {
public:
  explicit dashboard_manager(outbox& out) : out_{out} {
    // Restart the dashboard with the head, since Prometheus and open pages expect it.
    if (exists(state_.dashboard())) out_.remind(0ms, dashboard_due{});
  }

  void receive(const frame& in) override { dispatch<dashboard_wanted, dashboard_due>(*this, in); }

  void on(endpoint, const dashboard_wanted& message) {
    respond(out_, message.reply, [&] { return start(message.port); });
  }

  void on(endpoint, const dashboard_due&) try { start(0); } catch (const error& cause) {
    spdlog::error("{}", cause.what());
  }

private:
  std::string start(int port) {
    const bool is_as_wanted = port == 0 || address_.find(fmt::format(":{}/", port)) != std::string::npos;
    if (server_ && !server_->reap() && is_as_wanted) return address_;
    pipe_ends report = make_pipe();
    auto started =
        std::make_unique<child>(child_config{.executable = "/proc/self/exe",
                                             .arguments = {"troupe", "dashboard", "--foreground",
                                                           "--address=auto", fmt::format("--port={}", port)},
                                             .environment = environment_with({}),
                                             .output = report.writing.get(),
                                             .errors = report.writing.get()});
    report.writing = {};
    const std::string said = read_line(report.reading, 20s);
    if (!said.starts_with("http://"))
      throw error{"the dashboard did not start: " + said.substr(said.find(' ') + 1)};
    server_ = std::move(started);
    return address_ = said;
  }

  outbox& out_;
  home state_;
  std::unique_ptr<child> server_;
  std::string address_;
};

}  // namespace

std::unique_ptr<service> make_dashboard_manager(outbox& out) {
  return std::make_unique<dashboard_manager>(out);
}

}  // namespace troupe::cli
