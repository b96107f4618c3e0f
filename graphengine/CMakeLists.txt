find_path(TROUPE_FAST_FLOAT_INCLUDE fast_float/fast_float.h REQUIRED)

troupe_module(graphengine USES actors LIBRARIES troupe_runtime_internals troupe_deps::xxhash)
target_include_directories(troupe_graphengine SYSTEM PRIVATE ${TROUPE_FAST_FLOAT_INCLUDE})
troupe_schema(graphengine graph_file.capnp)
