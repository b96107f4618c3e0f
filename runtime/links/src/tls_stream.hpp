#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include "base/system.hpp"

struct ssl_st;

namespace troupe::detail {

/// Carries bytes one way, over mutual TLS between holders of one cluster's credentials. Calls block until
/// done or the socket is shut down, and throw `error` on failure.
class tls_stream {
public:
  enum class end : bool { writer, reader };

  /// Returns once each side has accepted the other. The socket must outlive the stream.
  tls_stream(const std::filesystem::path& credentials, const descriptor& socket, end own);

  void write(std::span<const char> bytes);
  /// Returns once the reader has received everything.
  void finish();

  /// Returns 0 when the writer has finished.
  std::size_t read_some(std::span<char> into);
  bool is_peer_revoked() const;

private:
  std::shared_ptr<ssl_st> session_;
};

}  // namespace troupe::detail
