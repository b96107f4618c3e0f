@0xd8522c50b7ba3671;
# The headers of a stored graph's files. docs/graph-files.md describes the format as a whole.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("troupe::graph::stored");

struct Section {
  # A little-endian array in the same file, which starts on a multiple of 64 bytes.
  offset @0 :UInt64;
  size @1 :UInt64;
}

struct Feature {
  id @0 :Int32;     # -1 for the text that a node's id stands for.
  kind @1 :UInt8;   # troupe::graph::feature_kind
  dtype @2 :UInt8;  # troupe::dtype
  dimensions @3 :Int32;
  width @4 :Int64;
  versioned @5 :Bool;
  name @6 :Text;  # This and the next are only in the manifest.
  isScalar @7 :Bool;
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
  ids @0 :Section;      # Int64[rows]
  types @1 :Section;    # Int32[rows], with -1 for no node.
  weights @2 :Section;  # Float32[rows]
  aliases @3 :Section;  # {threshold Float32, alternative row UInt32}[rows]: an alias table for each type.
  index @4 :Section;    # {id Int64, row UInt32, firstRun UInt32}[a power of two], probed linearly.

  # A run is the edges of one row that have one type, ordered by target, times, weight and features.
  runs @5 :Section;
  # {row UInt32, type Int32, firstEdge UInt32, meanWeight Float32}[runs + 1]. The last only ends the others.
  typedRuns @6 :Section;
  # {run UInt32, edges UInt32, weight Float64}[runs], ordered by type, with running sums within each type.
  edgeTargets @7 :Section;  # Int64[edges], or empty if they all fit narrowTargets.
  narrowTargets @13 :Section;  # UInt32[edges]
  edgeWeights @8 :Section;  # Float32[edges]
  edgeAliases @9 :Section;  # An alias table for each run. Empty if the weights within every run are equal.
  edgeTimes @10 :Section;   # {created Int64, removed Int64}[edges]. Empty if all are {0, -1}.
  edgeRanks @14 :Section;
  # UInt32[edges]: each edge's place among those of its source and type, in this layer and the older ones.
  # Empty if no older layer has this bucket.

  nodeColumns @11 :List(Column);  # Ordered by feature id.
  edgeColumns @12 :List(Column);
}

struct Stratum {
  # The nodes or the edges of one type in one bucket. Its entries are rows, or typed runs.
  type @0 :Int32;
  bucket @1 :UInt32;
  firstEntry @2 :UInt32;
  entries @3 :UInt32;
  count @4 :UInt32;  # This and the weight are changes to the older layers' totals. The count wraps round.
  weight @5 :Float64;
}

struct BucketFile {
  size @0 :UInt64;      # 0 if the layer has no file for this bucket.
  checksum @1 :UInt64;  # From its preamble, which binds the file to this graph and this place in it.
}

struct Layer {
  generation @0 :UInt32;  # Names its files.
  records @1 :UInt64;     # Its rows and edges.
  buckets @2 :List(BucketFile);
  nodeStrata @3 :List(Stratum);
  edgeStrata @4 :List(Stratum);
}

struct Type {
  type @0 :Int32;
  name @1 :Text;
  features @2 :List(Feature);
  sourceType @3 :Int32;  # Of an edge type, or -1.
  targetType @4 :Int32;
  hasTextIds @5 :Bool;
  weightColumn @6 :Text;
  timeColumn @7 :Text;
  sourceColumn @8 :Text;
  targetColumn @9 :Text;
}

struct Manifest {
  buckets @0 :List(BucketFile);  # In version 1, this and the strata are the only layer's.
  shards @1 :Int32;  # The default for loading; 0 means one for each node.
  temporal @2 :Bool;
  nodeStrata @3 :List(Stratum);
  edgeStrata @4 :List(Stratum);
  nodeFeatures @5 :List(Feature);
  edgeFeatures @6 :List(Feature);
  greatestTarget @7 :Int64;
  layers @8 :List(Layer);  # Oldest first.
  nodeTypes @9 :List(Type);
  edgeTypes @10 :List(Type);
  hasIdsPerType @11 :Bool;
  undirected @12 :Bool;
  times @13 :UInt8;  # troupe::graph::time_scale
}
