#include "silence_detector.hpp"

#include <sys/socket.h>

#include <caf/actor_system.hpp>
#include <caf/io/basp_broker.hpp>
#include <caf/io/middleman.hpp>
#include <unordered_map>

#include "base/time.hpp"

namespace troupe::detail {

struct silence_detector::state {
  struct connection {
    caf::actor_clock::time_point last_seen;
    int silent_checks = 0;
  };

  void check(const caf::io::basp_broker& broker) {
    // Checks that queued up behind a busy network thread count as one.
    if (steady::now() - last_check < heartbeat_interval / 2) return;
    last_check = steady::now();
    const auto before = std::exchange(connections, {});
    for (const auto& [handle, context] : broker.ctx) {
      const auto known = before.find(handle.id());
      const bool is_silent = known != before.end() && known->second.last_seen == context.last_seen;
      const int silent_checks = is_silent ? known->second.silent_checks + 1 : 0;
      if (silent_checks < silent_checks_max) {
        connections.emplace(handle.id(), connection{context.last_seen, silent_checks});
      } else {
        shutdown(static_cast<int>(handle.id()), SHUT_RDWR);
      }
    }
  }

  std::unordered_map<std::int64_t, connection> connections;  ///< By socket.
  deadline last_check{};
};

silence_detector::silence_detector(caf::actor_system& system)
    : system_{system}, state_{std::make_shared<state>()} {}

void silence_detector::check() {
  caf::io::middleman& network = system_.middleman();
  network.run_later([own = state_, broker = network.named_broker<caf::io::basp_broker>(caf::atom("BASP"))] {
    own->check(*caf::actor_cast<caf::io::basp_broker*>(broker));
  });
}

}  // namespace troupe::detail
