#pragma once

#include "core/objects/future_state.hpp"
#include "protocol/messages/store.hpp"

namespace troupe::detail {

/// Tells a blob's home store what made the blob, for memory reports. Only the first call has an effect.
inline void tell_origin(outbox& out, const value& stored, std::string_view role, std::string_view function,
                        const call_site& site, const object_id& ref = {}) {
  if (std::exchange(stored.blob->has_origin, true)) return;
  std::string origin = std::string{role}.append(function);
  if (const std::string line = site.text(); !line.empty()) origin += " at " + line;
  out.send(stored.blob->id.at_owner(port::store), blob_described{stored.blob->id, std::move(origin), ref});
}

}  // namespace troupe::detail
