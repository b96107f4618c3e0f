find_package(FastFloat REQUIRED CONFIG)

troupe_module(graphengine USES actors data formats LAYER worker LIBRARIES
  simdjson::simdjson TBB::tbb troupe_deps::xxhash $<BUILD_INTERFACE:FastFloat::fast_float>)
troupe_schema(troupe_graphengine graph_file.capnp)
