find_package(nlohmann_json 3.11 REQUIRED CONFIG)

troupe_module(dag USES actors LIBRARIES
  troupe_deps::gvc troupe_deps::cgraph troupe_deps::xxhash $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
