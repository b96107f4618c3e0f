#pragma once

#include "base/system.hpp"
#include "protocol/transport/direct_paths.hpp"

struct ssl_st;

namespace troupe::detail {

/// A direct connection: TLS 1.3 over TCP, in which both ends prove that they have the grant's key.
class psk_connection final : public direct_connection {
public:
  /// `poller` is an epoll descriptor, which from now on reports the peer's packed endpoint. Throws `error`.
  psk_connection(const direct_granted& terms, descriptor socket, const descriptor& log_memory,
                 const descriptor& poller);
  psk_connection(psk_connection&&) = delete;
  ~psk_connection() override;

  send_log& log() override { return *reinterpret_cast<send_log*>(log_memory_.bytes().data()); }
  bool is_open() const override { return is_open_; }
  bool write(std::span<const char> bytes) override;
  bool read(frame_bytes& into) override;

private:
  /// Whether the TLS call that has just failed only lacks input.
  bool lacks_input() const;
  bool send_records();
  int register_as(int operation, bool awaits_room);

  descriptor socket_;
  mapping log_memory_;
  const descriptor& poller_;
  endpoint peer_;
  direct_key key_;
  std::shared_ptr<ssl_st> session_;
  std::vector<char> unsent_;  ///< Encrypted.
  bool is_open_ = false;
  bool awaits_room_ = false;
};

}  // namespace troupe::detail
