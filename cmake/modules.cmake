# Compiles each folder of the target as one unit. Most of a source's cost is in the headers and templates that it
# shares with its neighbours. File-local names must therefore differ within a folder.
function(troupe_join_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TROUPE_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Declares the module in the current folder as troupe::NAME.
#   USES       the modules below it. It sees no other module's headers, so dependencies point one way.
#   LIBRARIES  third-party targets, which stay private.
# The target troupe_NAME_internals adds the headers under src/, for tests and for modules that extend it.
function(troupe_module name)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" "USES;LIBRARIES")
  set(target troupe_${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
  list(TRANSFORM module_USES PREPEND troupe_)

  add_library(${target} STATIC ${sources})
  troupe_join_folders(${target})
  add_library(troupe::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    PRIVATE src ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${target} PUBLIC ${module_USES} PRIVATE fmt::fmt ${module_LIBRARIES})
  target_link_libraries(troupe INTERFACE ${target})

  add_library(${target}_internals INTERFACE)
  target_include_directories(${target}_internals
    INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/src;${CMAKE_CURRENT_BINARY_DIR}>")
  target_link_libraries(${target}_internals INTERFACE ${target} fmt::fmt)

  install(TARGETS ${target} ${target}_internals EXPORT troupe INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY include/ TYPE INCLUDE)
endfunction()

# Compiles schema/FILE into the module; its sources then include "schema/FILE.h".
function(troupe_schema name file)
  find_program(TROUPE_CAPNP capnp REQUIRED)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/schema/${file})
  add_custom_command(
    OUTPUT ${output}.c++ ${output}.h
    COMMAND ${TROUPE_CAPNP} compile -oc++:${CMAKE_CURRENT_BINARY_DIR} schema/${file}
    DEPENDS schema/${file}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  target_sources(troupe_${name} PRIVATE ${output}.c++)
  target_compile_options(troupe_${name} PRIVATE "SHELL:-include \"${PROJECT_SOURCE_DIR}/cmake/kj_comparisons.hpp\"")
  target_link_libraries(troupe_${name} PRIVATE troupe_deps::capnp troupe_deps::kj)
endfunction()
