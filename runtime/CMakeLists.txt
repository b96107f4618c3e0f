troupe_module(runtime LIBRARIES
  troupe_deps::backtrace troupe_deps::caf_openssl troupe_deps::caf_io troupe_deps::caf_core troupe_deps::xxhash
  OpenSSL::SSL simdjson::simdjson spdlog::spdlog SQLite::SQLite3 TBB::tbb Threads::Threads ZLIB::ZLIB)
target_link_libraries(troupe_runtime PUBLIC Boost::headers)
troupe_schema(runtime value.capnp)
troupe_schema(runtime call.capnp)
file(CONFIGURE OUTPUT base/version.hpp CONTENT "#pragma once\n#define TROUPE_VERSION \"@PROJECT_VERSION@\"\n" @ONLY)
