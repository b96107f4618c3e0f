find_package(nlohmann_json 3.11 REQUIRED CONFIG)

troupe_module(admin OPTIONAL USES data graphengine links LAYER links LIBRARIES $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
