#pragma once

#include <deque>
#include <functional>

#include "protocol/messages/attachments.hpp"

namespace troupe::detail {

/// One end of a stream of frames that outlasts the links that carry it. It keeps what is unacknowledged.
class tunnel {
public:
  /// `store` is where `store_written` frames are read from and written to.
  explicit tunnel(std::span<std::byte> store) : store_{store} {}

  void send(const frame& out);
  /// Reads the bytes only when their turn comes, and then calls `on_read`.
  void send_stored(std::uint64_t offset, std::uint64_t size, std::function<void()> on_read = {});
  /// From now on it neither reads nor writes the store, whose room others may get.
  void leave_store();
  /// Of the frames that wait for room in the window.
  std::size_t backlog_bytes() const { return backlog_bytes_; }

  /// None if there is nothing to say. Without `has_room`, it acknowledges nothing new.
  std::optional<tunnel_piece> next_piece(bool has_room);
  void receive(const tunnel_piece& piece, frame_handler deliver);

  std::uint64_t received() const { return received_; }
  /// Sends again, on a new link, whatever follows the bytes that the other end has.
  void resume(std::uint64_t received_there);

private:
  struct item {
    frame_bytes frames{};
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::function<void()> on_read{};
  };

  void fill_window();
  void acknowledge(std::uint64_t count);
  std::span<std::byte> stored(std::uint64_t offset, std::uint64_t size) const;

  std::span<std::byte> store_;
  bool has_store_ = true;
  std::deque<item> waiting_;
  std::size_t backlog_bytes_ = 0;
  std::deque<frame_bytes> window_;  ///< In pieces, from `window_start_` on.
  std::uint64_t window_start_ = 0;
  std::uint64_t window_end_ = 0;
  std::size_t pieces_sent_ = 0;
  std::uint64_t sent_ = 0;

  frame_bytes unread_;
  std::uint64_t received_ = 0;
  std::uint64_t told_received_ = 0;
};

}  // namespace troupe::detail
