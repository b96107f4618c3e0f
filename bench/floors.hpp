#pragma once

// What the machine does without troupe.

#include "meter.hpp"

namespace troupe::bench {

/// A byte to another process and back, through a Unix socket.
void socket_round_trip(const meter& m);
/// On every core, between pages that have been touched.
void plain_copy(const meter& m);
/// A short message to another thread and back, over loopback. Both sleep while they wait.
void tls_round_trip(const meter& m);
/// From one large array into another, over loopback.
void tls_stream(const meter& m);

}  // namespace troupe::bench
