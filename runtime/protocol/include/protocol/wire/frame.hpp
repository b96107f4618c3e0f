#pragma once

// Every message travels as a frame: a header, the ids of the objects that it carries, and a Cap'n Proto body.
// Frames between two endpoints arrive in the order sent, or not at all once either has gone.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/ids.hpp"
#include "troupe/detail/function_ref.hpp"

namespace troupe::detail {

/// Derived from the names and layouts of all messages. Processes of different versions refuse each other.
extern const std::uint32_t protocol_version;

enum class message_kind : std::uint32_t {};

struct carried_object {
  object_id id{};
  group_id made_by{};
};

/// Borrows its bytes.
struct frame {
  message_kind kind{};
  endpoint from{};
  endpoint to{};
  std::span<const carried_object> objects{};
  std::span<const std::byte> body{};  ///< Starts on a word.
  /// Wakes nobody. It is read with the sender's next frame, or when the sender has died.
  bool is_quiet = false;
  /// Arrives as the end of the body. Only for a frame from a service to another node.
  std::span<const std::byte> tail{};
};

using frame_handler = function_ref<void(const frame&)>;

/// The element type is the one that CAF copies quickly.
using frame_bytes = std::vector<char>;

void append_frame(frame_bytes& out, const frame& message);
frame_bytes copy_frame(const frame& message);

/// Takes the first frame off `bytes`, which start on a word. Returns false if it is not all there yet.
bool take_frame(std::span<const char>& bytes, frame& message);

frame view_frame(const frame_bytes& bytes);

}  // namespace troupe::detail
