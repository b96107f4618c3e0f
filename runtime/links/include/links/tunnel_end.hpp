#pragma once

#include <map>
#include <mutex>
#include <thread>

#include "protocol/transport/channel_multiplexer.hpp"
#include "protocol/transport/tunnel.hpp"

namespace troupe::detail {

/// Carries frames between a channel and a tunnel, on a thread of its own. The program has a store of the
/// node's size, which holds only the blobs that it is writing or reading. Thread-safe.
class tunnel_end final : private channel_multiplexer::events {
public:
  enum class side : bool { program, node };
  using sender = std::function<void(const tunnel_piece&)>;
  /// Sees each frame first, with functions that pass one on towards the node or the program. Returns whether
  /// it has dealt with the frame.
  using filter = std::function<bool(const frame&, frame_handler to_node, frame_handler to_program)>;

  tunnel_end(side own, std::unique_ptr<channel> link, descriptor store, filter first_look = {});
  ~tunnel_end();

  std::uint64_t store_bytes() const { return mapped_.bytes().size(); }
  std::uint64_t received();
  /// Pieces go to `send` from now on, without a lock held.
  void resume(std::uint64_t received_there, sender send);
  void receive(const tunnel_piece& piece);

  /// The channel also hangs up once the other end's has, and its last frames have been passed on.
  bool has_hung_up();

private:
  struct blob {
    std::uint64_t size = 0;
    std::uint64_t offset = 0;
    int uses = 0;
  };

  void on_frame(const frame& in) override;
  endpoint on_greeting(const greeting&, const descriptor&) override { return {}; }
  void on_hangup(endpoint peer) override;

  void run(const std::stop_token& stop);
  void pass_to_node(const frame& out);
  void pass_to_program(const frame& out);
  void pass_on(const frame& out, side to);
  void release(const blob& unused) const;

  const side own_;
  const descriptor store_;
  const mapping mapped_;
  const filter first_look_;

  std::mutex mutex_;
  channel_multiplexer channels_{*this};
  channel* link_;  ///< Null once it has hung up.
  tunnel tunnel_{mapped_.bytes()};
  sender send_;
  bool is_closed_ = false;
  std::map<object_id, blob> blobs_;
  /// By the reply of each request to the store: its blob, and whether that is being opened.
  std::map<object_id, std::pair<object_id, bool>> asked_;
  std::jthread thread_;
};

}  // namespace troupe::detail
