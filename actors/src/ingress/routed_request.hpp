#pragma once

#include "ingress/ingress_state.hpp"
#include "ingress/route_run.hpp"

namespace troupe::detail {

/// A request that has found its route. It keeps the table that it began with, and is counted however it ends.
class routed_request : tenant::request {
public:
  routed_request(ingress_state& ingress, tenant& application, connection& from, http_exchange& begun,
                 const route_spec& found);
  routed_request(routed_request&&) = delete;
  ~routed_request();

  /// Makes the route's calls.
  asio::awaitable<void> start(std::vector<argument> inputs, std::uint64_t affinity = 0);
  /// Gives the route its timeout from now on.
  void begin_work() { client.begin_work(timeout()); }
  /// Throws `timeout_error` if the time is up or the client has left first.
  asio::awaitable<void> await(function_ref<bool()> is_done);
  /// Logs the cause, unless the client is to blame.
  http_response refuse(const std::exception& cause);
  /// Cancels the calls that have not ended.
  void end_calls(int status);
  bool is_withdrawn() const { return !application_.routes; }

  ingress_state& shared;
  connection& client;
  http_exchange& current;
  const route_spec& route;
  std::optional<route_run> run;

private:
  steady::duration timeout() const;

  tenant& application_;
  const std::string path_ = current.parser.request.path;  ///< The request itself may be moved into the call.
  const std::shared_ptr<const route_table> routes_ = application_.routes;
};

// These return whether the connection can take another request.

/// For a route that takes and gives values.
asio::awaitable<bool> answer_with_values(routed_request& request);
asio::awaitable<bool> answer_exchange(routed_request& request);
/// Goes on from a replica's `head` that accepts a WebSocket.
asio::awaitable<void> relay_websocket(routed_request& request, exchange_inbox& inbox,
                                      const exchange_part& head);

/// Takes the oldest part, and gives the replica its credit for it.
exchange_part take_part(routed_request& request, exchange_inbox& inbox);

}  // namespace troupe::detail
