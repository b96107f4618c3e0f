@0xc6f1b0a9d3e47521;
# The one self-describing encoding of arguments, results, control messages and stored records.
#
# An encoded value is a flat message with a Value at its root. If it has long byte strings, padding to 64 bytes
# and a side area holding them follow. That keeps tensors aligned, and clear of Cap'n Proto's size limits.
# No bytes at all mean `none`.

$import "/capnp/c++.capnp".namespace("troupe::detail::schema");

struct Bytes {
  # Either `near` is set, or the bytes lie in the side area.
  near @0 :Data;
  offset @1 :UInt64;
  size @2 :UInt64;
}

struct Record {
  names @0 :Data;  # Each followed by a comma.
  fields @1 :List(Value);
}

struct Tensor {
  dtype @0 :UInt8;
  shape @1 :List(Int64);
  elements @2 :Bytes;
  columnMajor @3 :Bool;  # The first two dimensions are stored transposed.
}

struct Value {
  # In the order of `value_kind`.
  union {
    none @0 :Void;
    boolean @1 :Bool;
    integer @2 :Int64;
    largeInteger @3 :UInt64;
    real @4 :Float64;
    text @5 :Bytes;
    bytes @6 :Bytes;
    list @7 :List(Value);
    map @8 :List(Value);  # Keys and values alternate.
    record @9 :Record;
    array @10 :Tensor;    # Without a shape.
    tensor @11 :Tensor;
    ref @12 :UInt32;      # A position in the list of refs that travels beside the value.
    handle @13 :UInt32;
    tuple @14 :List(Value);  # A list, to any language that does not tell the two apart.
    opaque @15 :Record;      # Only the language that wrote it can read it. Its `names` say what it is.
    argument @16 :UInt32;    # Stands for the argument at that position of the same call.
    repeat @17 :Void;        # Stands for the earlier value with the same label.
  }
  label @18 :UInt32;  # Not 0 if several shared pointers lead here.
}
