#pragma once

#include <functional>

#include "base/machine/credentials.hpp"
#include "head/database.hpp"
#include "protocol/messages/head.hpp"

namespace troupe::detail {

/// Issues teammates' credentials, and revokes them.
class doorkeeper final : public service {
public:
  doorkeeper(outbox& out, const std::filesystem::path& database, std::filesystem::path authority,
             std::function<bearer(node_id)> bearer_of)
      : out_{out}, database_{database}, authority_{std::move(authority)}, bearer_of_{std::move(bearer_of)} {}

  void receive(const frame& in) override;
  std::vector<std::uint64_t> revoked();

  void on(endpoint from, const credentials_wanted& message);
  void on(endpoint from, const revocation_wanted& message);
  void on(endpoint from, const issued_wanted& message);

private:
  void require_administrator(endpoint asker) const;

  outbox& out_;
  database database_;
  std::filesystem::path authority_;
  std::function<bearer(node_id)> bearer_of_;
};

}  // namespace troupe::detail
