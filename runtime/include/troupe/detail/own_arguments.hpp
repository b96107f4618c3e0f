#pragma once

namespace troupe::detail {

/// Lets the store evict the arguments of the call that this thread runs, apart from what has been decoded
/// from them and is still in use. The call must not touch `invocation::arguments` afterwards.
void release_own_arguments();

}  // namespace troupe::detail
