#pragma once

#include <memory>

#include "base/ids.hpp"
#include "base/release_queue.hpp"
#include "base/system.hpp"
#include "troupe/detail/buffer.hpp"

namespace troupe::detail {

/// A process's mappings of its node's store. Every buffer that points into them keeps this object alive, and
/// with it a socket to the node, so the node keeps the bytes in place even after the job has ended.
class store_view : public std::enable_shared_from_this<store_view> {
public:
  store_view(const descriptor& memory, descriptor node_socket, std::function<void()> on_closed)
      : readable_{memory, mapping::access::read},
        writable_{memory, mapping::access::write},
        node_socket_{std::move(node_socket)},
        closed_{std::move(on_closed)} {}

  std::size_t size() const { return readable_.bytes().size(); }
  std::byte* writable_at(std::uint64_t offset) const { return &writable_.bytes()[offset]; }

  /// The blob appears in `closed()` when the last copy of the buffer is destroyed.
  buffer opened(const object_id& blob, std::uint64_t offset, std::uint64_t size) {
    const std::shared_ptr<const void> pin{
        this, [self = shared_from_this(), blob](const void*) { self->closed_.push(blob); }};
    return {pin, readable_.bytes().subspan(offset, size)};
  }

  release_queue<object_id>& closed() { return closed_; }

private:
  mapping readable_;
  mapping writable_;
  descriptor node_socket_;
  release_queue<object_id> closed_;
};

}  // namespace troupe::detail
