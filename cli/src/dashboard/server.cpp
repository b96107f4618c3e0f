#include <csignal>

#include "actors/http/blocking_server.hpp"
#include "admin/connect.hpp"
#include "base/machine/home.hpp"
#include "base/machine/machine.hpp"
#include "base/versioned_json.hpp"
#include "commands.hpp"
#include "dashboard/manager.hpp"
#include "dashboard/site.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

/// Saved across restarts, so that bookmarks and Prometheus's configuration keep working.
struct settings {
  static settings read(const std::filesystem::path& file) {
    const auto from = [](const nlohmann::json& saved) {
      return settings{saved.at("port"), saved.at("token")};
    };
    return read_json(file, from, "remove it, to get a new token").value_or(settings{});
  }

  void save(const std::filesystem::path& file) const { write_json(file, {{"port", port}, {"token", token}}); }

  int port = 0;
  std::string token = new_secret();
};

[[noreturn]] void serve_here(const target& cluster, int wanted_port) {
  std::signal(SIGPIPE, SIG_IGN);
  const home state;
  state.create();
  settings kept = settings::read(state.dashboard());
  site served{cluster, kept.token};
  const auto serve_at = [&](int port) {
    const auto announce = [&](int bound) {
      if (wanted_port != 0 || kept.port == 0) settings{bound, kept.token}.save(state.dashboard());
      fmt::print("http://127.0.0.1:{}/?token={}\n", bound, kept.token);
      std::fflush(stdout);
    };
    serve_http({"127.0.0.1", static_cast<std::uint16_t>(port)}, announce,
               [&](const http_request& request) { return served.answer(request); });
  };
  for (int port = wanted_port != 0 ? wanted_port : kept.port;; port = 0) {
    try {
      serve_at(port);
    } catch (const listen_error& cause) {
      if (wanted_port == 0 && port != 0) continue;
      throw error{
          fmt::format("cannot listen on port {}: {}. Choose another with --port", port, cause.what())};
    }
  }
}

/// None if the head is on another machine, whose loopback is of no use here.
std::optional<std::string> address_at_head(const target& cluster, int port) {
  head_client head = connect(cluster);
  if (head.ask<std::vector<member_status>>(port::membership, status_wanted{}).at(0).node.machine !=
      machine_identity())
    return std::nullopt;
  return head.ask<std::string>(dashboard_port, dashboard_wanted{{}, port});
}

}  // namespace

int dashboard(const target& cluster, const dashboard_options& options) {
  if (!options.foreground) {
    if (const auto address = address_at_head(cluster, options.port)) return fmt::print("{}\n", *address), 0;
    fmt::print(stderr,
               "troupe: the head is on another machine, so this command serves the page until Ctrl-C\n");
  }
  serve_here(cluster, options.port);
}

}  // namespace troupe::cli
