set(libraries
  troupe_deps::backtrace troupe_deps::caf_openssl troupe_deps::caf_io troupe_deps::caf_core troupe_deps::xxhash
  OpenSSL::SSL simdjson::simdjson SQLite::SQLite3 TBB::tbb Threads::Threads ZLIB::ZLIB)
troupe_module(runtime LIBRARIES ${libraries})
# A library that the program opens with dlopen must use the program's runtime, and not a copy of its own.
target_link_options(troupe_runtime INTERFACE
  "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:LINKER:--export-dynamic-symbol=*6troupe*>")
troupe_schema(troupe_runtime value.capnp)
troupe_schema(troupe_runtime call.capnp)
file(CONFIGURE OUTPUT base/version.hpp CONTENT "#pragma once\n#define TROUPE_VERSION \"@PROJECT_VERSION@\"\n" @ONLY)

# A layer compiles with its own src/ and the include/ of itself and of the layers `below`, so any other include fails.
# troupe_NAME_headers is what others see of it: its include/, and that of the layers up to `shown`.
function(troupe_layer name kind below shown)
  add_library(troupe_${name}_headers INTERFACE)
  target_include_directories(troupe_${name}_headers INTERFACE ${name}/include)
  target_link_libraries(troupe_${name}_headers INTERFACE troupe_${shown}_headers)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/src/*.cpp)
  add_library(troupe_${name} ${kind} ${sources})
  troupe_join_folders(troupe_${name} ${ARGN})
  target_include_directories(troupe_${name} PRIVATE ${name}/src)
  target_compile_options(troupe_${name} PRIVATE ${troupe_schema_options})
  target_link_libraries(troupe_${name} PRIVATE "$<BUILD_INTERFACE:troupe_${name}_headers;troupe_${below}_headers>" ${libraries})
  if(kind STREQUAL OBJECT)
    target_sources(troupe_runtime PRIVATE $<TARGET_OBJECTS:troupe_${name}>)
  endif()
endfunction()

add_library(troupe_runtime_headers INTERFACE)
target_include_directories(troupe_runtime_headers INTERFACE include ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(troupe_runtime_headers INTERFACE ${troupe_fmt})
add_dependencies(troupe_runtime_headers troupe_value.capnp troupe_call.capnp)

#            name     kind   below    shown
troupe_layer(base     OBJECT runtime  runtime  WHOLE)
troupe_layer(protocol OBJECT base     base     WHOLE)
troupe_layer(core     OBJECT protocol protocol WHOLE)
troupe_layer(services OBJECT core     core)
troupe_layer(node     OBJECT services services)
troupe_layer(worker   OBJECT node     core)
troupe_layer(links    STATIC node     node)

# A library of its own, since its hooks take the place of functions of CAF and OpenSSL in whatever links it.
target_link_libraries(troupe_links PUBLIC troupe_runtime)
target_link_options(troupe_links INTERFACE
  LINKER:--export-dynamic-symbol=_ZN3caf6detail13get_root_uuidB5cxx11Ev
  LINKER:--export-dynamic-symbol=_ZN3caf7openssl12make_sessionERNS_12actor_systemEib)
set_target_properties(troupe_links PROPERTIES EXPORT_NAME links)
install(TARGETS troupe_links EXPORT troupe)
