#pragma once

#include <memory>
#include <mutex>

#include "admin/connect.hpp"
#include "commands.hpp"

namespace troupe::cli {

/// A connection to the head that can be made again. Safe on any thread.
class head_connection {
public:
  explicit head_connection(const target& cluster);

  std::shared_ptr<detail::head_client> client() const;
  bool reconnect();

private:
  const target cluster_;
  mutable std::mutex mutex_;
  std::shared_ptr<detail::head_client> client_;
};

}  // namespace troupe::cli
