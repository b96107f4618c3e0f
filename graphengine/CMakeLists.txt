find_package(FastFloat REQUIRED CONFIG)

troupe_module(graphengine USES actors formats LIBRARIES
  troupe_runtime_internals simdjson::simdjson TBB::tbb troupe_deps::xxhash $<BUILD_INTERFACE:FastFloat::fast_float>)
troupe_schema(graphengine graph_file.capnp)
