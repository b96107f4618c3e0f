#pragma once

#include "http/connection.hpp"
#include "ingress/route_table.hpp"
#include "worker/loop_client.hpp"
#include "worker/service_client.hpp"

namespace troupe::detail {

/// What the requests of an ingress share. Other threads touch only `has_results`.
struct ingress_state {
  std::shared_ptr<service_client> process = current_process();
  loop_client calls{};
  std::shared_ptr<const route_table> routes{};
  bool is_healthy = true;
  std::size_t awaiting = 0;  ///< Requests that wait for calls.
  std::atomic<bool> has_results = false;
  std::map<std::string, traffic> ended{};  ///< By route, since the last report.
  slow_requests slowest{};                 ///< Since the last report.
  int log_lines_left = 0;                  ///< Until the next report.
  asio::thread_pool converter{1};          ///< Turns large bodies into values and back.
};

/// Routes the request, makes its calls and responds. Returns whether the connection can take another.
asio::awaitable<bool> answer_route(ingress_state& shared, connection& client, exchange& current);

}  // namespace troupe::detail
