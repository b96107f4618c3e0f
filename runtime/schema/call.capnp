@0xe2d94c7a51b3f608;
# The messages of the fast path. All others are Values.

$import "/capnp/c++.capnp".namespace("troupe::detail::schema");

struct Payload {
  # Takes its blob, if it has one, and then its refs from the front of the frame's list of objects.
  bytes @0 :Data;
  blobSize @1 :UInt64;
  refs @2 :UInt32;
  part @3 :Int32 = -1;  # If set, its lineage follows its blob.
}

struct Extras {
  # What few calls need.
  name @0 :Data;
  concurrency @1 :UInt32;
  itemsSkipped @2 :UInt64;
  itemsAllowed @3 :UInt64;
  split @4 :Bool;
  title @5 :Data;
  follows @6 :UInt64;
  followedPosition @7 :UInt32;
  forwarded @8 :UInt32;
  cache @9 :Data;
  answeredBelow @10 :UInt64;
}

struct Call {
  serial @0 :UInt64;
  function @1 :UInt32;
  depth @2 :UInt32;
  actorCreator @3 :UInt64;
  actorSerial @4 :UInt64;
  arguments @5 :List(Payload);
  extras @6 :Extras;
  entry @7 :UInt8;
  group @8 :UInt64;
  mayContinue @9 :Bool;
  maySuspend @10 :Bool;
}

struct Token {
  caller @0 :UInt64;
  installation @1 :UInt64;
  execution @2 :UInt64;
  slot @3 :UInt32;
  timed @4 :Bool;
  failed @5 :Bool;
  content @6 :Payload;
  finishedBelow @7 :UInt64;
}

struct Reply {
  serial @0 :UInt64;
  status @1 :UInt8;
  startedNs @2 :Int64;
  durationNs @3 :Int64;
  result @4 :Payload;
  fetchUs @5 :UInt32;
  queuedUs @6 :UInt32;
  batchedUs @7 :UInt32;
  setupUs @8 :UInt32;
  waitedNs @9 :Int64;
  forwardedHash @10 :UInt64;
}
