#pragma once

#include <spdlog/spdlog.h>

#include "base/system.hpp"
#include "links/peer_links.hpp"
#include "protocol/messages/credentials.hpp"

namespace troupe::detail {

/// Takes a node's new credentials. Its links stay as they are, and later connections use those.
class credential_keeper final : public service {
public:
  credential_keeper(outbox& out, peer_links& links, std::filesystem::path file)
      : out_{out}, links_{links}, file_{std::move(file)} {}

  void receive(const frame& in) override {
    dispatch<credentials_offered, credentials_replaced, generation_wanted>(*this, in);
  }

  void on(endpoint from, const credentials_offered& message) try {
    if (from == service_at(from.node, port::credential_issuer))
      replace_file(offered_beside(file_), message.text);
  } catch (const std::exception& cause) {
    spdlog::error("{}", cause.what());
  }

  void on(endpoint from, const credentials_replaced& message) try {
    if (from != service_at(from.node, port::credential_issuer)) return;
    if (from.node != out_.self().node) replace_file(file_, message.text);
    links_.on_credentials_replaced(message.asker);
    remove(offered_beside(file_));
  } catch (const std::exception& cause) {
    spdlog::error("{}", cause.what());
  }

  void on(endpoint, const generation_wanted& message) {
    respond(out_, message.reply, [&] { return identity_of(file_).generation; });
  }

private:
  outbox& out_;
  peer_links& links_;
  std::filesystem::path file_;
};

}  // namespace troupe::detail
