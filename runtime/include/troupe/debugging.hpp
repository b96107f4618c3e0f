#pragma once

namespace troupe {

/// Says how to attach gdb to this process, waits until it has been done, and stops there. A debugger that is
/// attached already stops at once. Throws `cancelled_error` if the call is cancelled meanwhile.
void wait_for_debugger();

}  // namespace troupe
