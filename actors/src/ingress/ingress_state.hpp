#pragma once

#include <boost/intrusive/list.hpp>
#include <list>
#include <unordered_map>

#include "actors/messages/exchanges.hpp"
#include "http/connection.hpp"
#include "ingress/route_table.hpp"
#include "worker/loop_client.hpp"
#include "worker/service_client.hpp"

namespace troupe::detail {

/// One of the applications on an ingress's port.
struct tenant {
  std::shared_ptr<const route_table> routes{};                  ///< Null once it has been withdrawn.
  std::vector<std::weak_ptr<const route_table>> generations{};  ///< Those still in use, oldest first.
  bool is_healthy = true;
  deadline closed_by = never;
  std::map<std::string, traffic> ended{};  ///< By route, since the last report.
  slow_requests slowest{};                 ///< Since the last report.

  struct request
      : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
    connection* client = nullptr;
  };
  boost::intrusive::list<request, boost::intrusive::constant_time_size<false>> requests{};
};

/// What a replica has sent for an exchange.
struct exchange_inbox {
  connection& client;
  endpoint replica{};
  std::list<exchange_part> parts{};
  std::int64_t uncredited_bytes = 0;  ///< Of those that were sent to it.
};

/// What the requests of an ingress share. Other threads touch only `has_results`.
struct ingress_state {
  std::shared_ptr<service_client> process = current_process();
  loop_client calls{};
  std::map<application_number, tenant> tenants{};
  std::unordered_map<std::uint64_t, exchange_inbox*> inboxes{};
  std::size_t awaiting = 0;  ///< Requests that wait for calls.
  std::atomic<bool> has_results = false;
  int log_lines_left = 0;          ///< Until the next report.
  asio::thread_pool converter{1};  ///< Turns large bodies into values and back.
};

}  // namespace troupe::detail
