@0xd8522c50b7ba3671;
# The headers of a stored graph's files. docs/graphs.md describes the format as a whole.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("troupe::graph::stored");

struct Section {
  # A little-endian array in the same file, which starts on a multiple of 64 bytes.
  offset @0 :UInt64;
  size @1 :UInt64;
  checksum @2 :UInt64;  # XXH3 of the array and the zeros that pad it to a multiple of 64 bytes.
}

struct Feature {
  id @0 :Int32;
  kind @1 :UInt8;   # troupe::graph::feature_kind
  dtype @2 :UInt8;  # troupe::dtype
  dimensions @3 :Int32;
  width @4 :Int64;
}

struct Column {
  # One form of one feature, for the rows or edges of a bucket that have it.
  feature @0 :Feature;
  count @1 :UInt32;
  firstItem @2 :UInt32;
  items @3 :Section;    # UInt32[count], ascending. Empty if they follow each other from firstItem.
  offsets @4 :Section;  # UInt64[count + 1], into values. Empty if all values are of one size.
  values @5 :Section;
}

struct Bucket {
  # A row is a node, or an id that has edges but is no node. Rows are ordered by type, then id.
  ids @0 :Section;          # Int64[rows]
  weights @1 :Section;      # Float32[rows]
  aliases @2 :Section;      # {threshold Float32, alternative row UInt32}[rows]: an alias table for each type.
  index @3 :Section;        # {id Int64, row UInt32, type Int32}[a power of two], probed linearly.
  edgeOffsets @4 :Section;  # UInt32[rows + 1]. A row's edges are ordered by type, target, weight, features.
  edgeTargets @5 :Section;  # Int64[edges]
  edgeWeights @6 :Section;  # Float32[edges]
  edgeTypes @7 :Section;    # Int32[edges]
  nodeColumns @8 :List(Column);  # Ordered by feature id.
  edgeColumns @9 :List(Column);
}

struct Stratum {
  # The rows of one type in one bucket.
  type @0 :Int32;
  bucket @1 :UInt32;
  firstRow @2 :UInt32;
  count @3 :UInt32;
  weight @4 :Float64;
}

struct TypeCount {
  type @0 :Int32;
  count @1 :Int64;
}

struct BucketFile {
  size @0 :UInt64;
  checksum @1 :UInt64;  # From its preamble, which binds the file to this graph and this place in it.
}

struct Manifest {
  buckets @0 :List(BucketFile);
  shards @1 :Int32;  # The default for loading; 0 means one for each node.
  strata @2 :List(Stratum);
  edgeTypes @3 :List(TypeCount);
  nodeFeatures @4 :List(Feature);
  edgeFeatures @5 :List(Feature);
}
