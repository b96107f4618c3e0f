#pragma once

#include "protocol/messages/objects.hpp"

namespace troupe::detail {

// To the credential issuer. Only the cluster's own credentials may ask for a change.

/// Answered with the text of the file.
struct credentials_wanted {
  object_id reply{};
  std::string name{};
  bool is_for_node = false;
};

/// Answered with how many files that makes invalid.
struct revocation_wanted {
  object_id reply{};
  std::string name{};
};

/// Drafts a new authority, and offers each node a file from it. Answered with nothing.
struct replacement_prepared {
  object_id reply{};
};

/// Puts the drafted authority in use, and tells each node. Answered with the text of `credentials.pem`.
struct replacement_wanted {
  object_id reply{};
};

struct issued_credentials {
  std::string name{};
  std::int64_t issued_ns = 0;
  bool is_revoked = false;
};

/// Answered with a `std::vector<issued_credentials>`.
struct issued_wanted {
  object_id reply{};
};

// To a node's credential keeper.

inline constexpr port keeper_port{27};

/// From the credential issuer. The node keeps the file aside, in case the head dies before it says more.
struct credentials_offered {
  std::string text{};
};

/// From the credential issuer. Its own node has the file already, and cuts off all admin clients but one.
struct credentials_replaced {
  std::string text{};
  node_id asker{};
};

/// Answered with how often the authority of the node's credentials has been replaced.
struct generation_wanted {
  object_id reply{};
};

}  // namespace troupe::detail
