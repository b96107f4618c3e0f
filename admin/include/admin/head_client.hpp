#pragma once

#include <filesystem>
#include <memory>

#include "protocol/messages/head.hpp"

#include <map>
#include "base/machine/address.hpp"
#include "links/head_caller.hpp"
#include "services/launch/bundle_cache.hpp"

namespace troupe::detail {

/// An admin client's connection to a cluster's head, from any machine with the credentials. The client has an
/// id like a node, but is no member and is given no work. Safe on any thread.
class head_client {
public:
  /// Throws if no head answers within a few seconds.
  /// `on_other` gets the frames that are not answers, on any thread.
  head_client(const address& head, const std::filesystem::path& credentials,
              const std::function<void(const frame&)>& on_other = {});
  ~head_client();

  template <class Message>
  void send(port service, const Message& message) {
    requests().out().send(service_at(head_, service), message);
  }

  template <class Answer, class Request>
  Answer ask(port service, Request request) {
    return requests().ask<Answer>(service_at(head_, service), std::move(request));
  }

  /// Asks a service on any node, through the head. Throws `object_lost_error` if that node has gone.
  template <class Answer, class Request>
  Answer ask(node_id node, port service, Request request) {
    return ask<Answer>(service_at(node, service), std::move(request), std::nullopt);
  }

  /// Asks any endpoint, through the head. Throws `timeout_error` after `wait_limit`.
  template <class Answer, class Request>
  Answer ask(endpoint to, Request request, std::optional<std::chrono::milliseconds> wait_limit) {
    request.reply = {service_at(head_, port::relay), next_ticket()};
    return ask<Answer>(
        port::relay,
        request_relayed{{}, request.reply.serial, to, kind_of<Request>, pack(request).bytes, wait_limit});
  }

  /// From now on, surveys leave out a node that has not answered within `limit`, and do not ask it again for
  /// a while.
  void skip_silent_nodes(std::chrono::milliseconds limit) { node_wait_limit_ = limit; }
  /// Asks a node for a survey. None if it has gone, or is silent.
  template <class Answer, class Request>
  std::optional<Answer> poll(node_id node, port service, const Request& request) {
    try {
      if (!silent_nodes().contains(node))
        return ask<Answer>(service_at(node, service), request, node_wait_limit_);
    } catch (const object_lost_error&) {
      return std::nullopt;
    } catch (const timeout_error&) {
      on_silence(node);
    }
    return std::nullopt;
  }
  /// Each with the time until which it is skipped.
  std::map<node_id, deadline> silent_nodes();

  /// Lets the head fetch this file.
  shipped_file offer(bundle_source file);

private:
  struct parts;
  head_caller& requests();
  std::uint64_t next_ticket();
  void on_silence(node_id node);

  std::unique_ptr<parts> parts_;
  node_id head_{};
  std::optional<std::chrono::milliseconds> node_wait_limit_;
  std::atomic<std::uint32_t> tickets_ = 0;
};

}  // namespace troupe::detail
