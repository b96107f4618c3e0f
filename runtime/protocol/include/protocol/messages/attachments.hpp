#pragma once

// A program on a machine without a node attaches through a bridge: a process beside it, which is an admin
// client. The head keeps a channel to its own node for that program, and a tunnel joins the two.

#include "protocol/messages/objects.hpp"

namespace troupe::detail {

inline constexpr port attachments_port{26};

/// How long both ends keep a program whose link to the head is down.
inline constexpr std::chrono::minutes attachment_grace{10};

/// Begins an attachment, or resumes it on a new link. Answered with `attachment_granted`.
struct attachment_wanted {
  object_id reply{};
  std::string token{};  ///< Secret, and chosen by the bridge.
  bool is_new = false;
  std::uint64_t received = 0;
};

struct attachment_granted {
  endpoint program{};
  std::uint64_t store_bytes = 0;
  std::uint64_t received = 0;
};

/// Answered with nothing, once the attachment has ended.
struct attachment_awaited {
  object_id reply{};
  std::string token{};
};

/// A part of the stream of frames in one direction.
struct tunnel_piece {
  std::string token{};
  std::uint64_t offset = 0;
  buffer bytes{};
  std::uint64_t acknowledged = 0;  ///< Of the other direction.
};

// Frames that a tunnel's ends send each other.

/// Bytes for the same place in the other end's store.
struct store_written {
  std::uint64_t offset = 0;
  buffer bytes{};
};

/// The sender's channel has hung up.
struct tunnel_closed {};

/// From the head's own node as it stops. Answered once the bridges have had time to hear of it.
struct attachments_ended {
  object_id reply{};
};

}  // namespace troupe::detail
