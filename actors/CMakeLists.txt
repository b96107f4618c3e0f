find_package(nlohmann_json 3.11 REQUIRED CONFIG)

troupe_module(actors USES runtime formats LAYER worker LIBRARIES
  OpenSSL::SSL simdjson::simdjson $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
