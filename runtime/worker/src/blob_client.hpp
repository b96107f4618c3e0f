#pragma once

#include "recent_blobs.hpp"
#include "store_view.hpp"
#include "waiter.hpp"

namespace troupe::detail {

/// Writes and reads large values in the node's store. Safe on any thread.
class blob_client {
public:
  blob_client(session_core& core, waiter& waits, const admission& granted);
  ~blob_client() { store_->closed().close(); }

  object put(value encoded, const std::optional<call_site>& site);
  object store_blob(std::size_t size, function_ref<void(std::byte*)> fill);
  /// Returns the value with its blob's bytes mapped in, or nothing if the deadline came first.
  std::optional<value> open_blob(const value& stored, deadline until);
  /// Like `open_blob`, but has a lost value recomputed if possible.
  std::optional<value> load_blob(value stored, deadline until);

  std::uint64_t store_bytes() const { return store_->size(); }

  // The rest is used under the lock.

  /// Calls `done` once the object has an error, or a value that this node has fetched or failed to fetch. The
  /// buffer keeps a fetched value here.
  void when_fetched(const object& wanted, std::function<void(buffer)> done);
  /// Tells the store of the blobs that are no longer read.
  void pass_on_drops();

  recent_blobs recent;

private:
  session_core& core_;
  waiter& waits_;
  std::shared_ptr<store_view> store_;
};

}  // namespace troupe::detail
