find_package(nlohmann_json 3.11 REQUIRED CONFIG)
find_path(TROUPE_DLPACK_INCLUDE dlpack/dlpack.h REQUIRED)

troupe_module(data USES dag formats LAYER core LIBRARIES
  TBB::tbb troupe_deps::xxhash $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_include_directories(troupe_data SYSTEM PRIVATE ${TROUPE_DLPACK_INCLUDE})
