#pragma once

#include <functional>
#include <map>

#include "base/machine/credentials.hpp"
#include "head/database.hpp"
#include "protocol/messages/credentials.hpp"

namespace troupe::detail {

class credential_issuer final : public service {
public:
  credential_issuer(outbox& out, const std::filesystem::path& database, std::filesystem::path authority,
                    std::function<credential_identity(node_id)> identity_of,
                    std::function<std::vector<node_id>()> linked_nodes)
      : out_{out},
        database_{database},
        authority_{std::move(authority)},
        identity_of_{std::move(identity_of)},
        linked_nodes_{std::move(linked_nodes)} {}

  void receive(const frame& in) override;
  std::vector<std::uint64_t> revoked();

  void on(endpoint from, const credentials_wanted& message);
  void on(endpoint from, const revocation_wanted& message);
  void on(endpoint from, const replacement_prepared& message);
  void on(endpoint from, const replacement_wanted& message);
  void on(endpoint from, const issued_wanted& message);

private:
  /// The serial number and the text.
  using issued_file = std::pair<std::uint64_t, std::string>;

  void require_administrator(endpoint asker) const;
  issued_file issue(const std::filesystem::path& authority, const std::string& name, credential_role role);
  /// None if the node has just gone.
  std::optional<issued_file> issue_to(const std::filesystem::path& authority, node_id node);

  outbox& out_;
  database database_;
  std::filesystem::path authority_;
  std::function<credential_identity(node_id)> identity_of_;
  std::function<std::vector<node_id>()> linked_nodes_;
  /// While a replacement is prepared.
  std::optional<std::map<node_id, issued_file>> offers_;
};

}  // namespace troupe::detail
