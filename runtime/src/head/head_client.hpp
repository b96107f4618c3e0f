#pragma once

#include <filesystem>
#include <memory>

#include "head/messages.hpp"
#include "launch/bundle_cache.hpp"
#include "node/address.hpp"
#include "node/console.hpp"

namespace troupe::detail {

/// A connection to a cluster's head from any machine with its credentials. It is a guest: it has an id like a
/// node, but is no member and is given no work.
class head_client {
public:
  /// Throws if no head answers within a few seconds.
  head_client(const address& head, const std::filesystem::path& credentials);
  ~head_client();

  template <class Answer, class Request>
  Answer ask(port service, Request request) {
    return requests().ask<Answer>(service_at(head_, service), std::move(request));
  }

  /// Lets the head fetch this executable.
  void offer(std::shared_ptr<const bundle_source> executable);

private:
  struct parts;
  console& requests();

  std::unique_ptr<parts> parts_;
  node_id head_{};
};

}  // namespace troupe::detail
