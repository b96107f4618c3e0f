#pragma once

#include "protocol/messages/cache.hpp"
#include "troupe/detail/call.hpp"

namespace troupe::detail {

digest digest_of(std::span<const std::byte> bytes);
/// Of the value's content, and that of its refs, for which it waits. A handle counts by its actor.
digest digest_of(const value& content);

/// For an interpreter, whose own encodings of equal content may differ.
void set_opaque_digester(digest (*digester)(const value&));

/// Asks for all at once. A cache that is out of reach has nothing.
std::vector<cache_answer> look_up_cached(std::span<const cache_key> keys);

/// Returns once the value is on the cache's disk, or throws why it is not.
void keep_cached(const cache_key& key, value content);

/// If the arguments are at hand, it asks the cache first, so that a hit needs no worker or resources.
object submit_cached(call&& what);

/// The result of a cached call: from the cache, or else from `compute`, and then it is kept.
value cached_or(const buffer& terms, const invocation& call, function_ref<value()> compute);

}  // namespace troupe::detail
