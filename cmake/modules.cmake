# Compiles each folder of the target as one unit, or with WHOLE the whole target. Most of a source's cost is in the
# headers and templates that it shares with its neighbours. File-local names must therefore differ within a unit.
function(troupe_join_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TROUPE_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    if(ARGV1 STREQUAL WHOLE)
      set(group all)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Declares the module in the current folder as troupe::NAME. Its headers for users are in include/troupe/, and
# those for the modules above it in include/NAME/. Nothing but tests sees src/.
#   USES       the modules below it. It sees no other module's headers.
#   LAYER      the highest layer of the runtime whose headers it sees.
#   LIBRARIES  third-party targets, which stay private.
#   OPTIONAL   leaves it out of troupe::troupe.
function(troupe_module name)
  cmake_parse_arguments(PARSE_ARGV 1 module "OPTIONAL" "LAYER" "USES;LIBRARIES")
  set(target troupe_${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
  list(TRANSFORM module_USES PREPEND troupe_)
  list(TRANSFORM module_LAYER REPLACE ".+" "$<BUILD_INTERFACE:troupe_\\0_headers>")

  add_library(${target} STATIC ${sources})
  troupe_join_folders(${target})
  add_library(troupe::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    PRIVATE src ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${target} PUBLIC ${module_USES} PRIVATE ${troupe_fmt} ${module_LAYER} ${module_LIBRARIES})
  if(NOT module_OPTIONAL)
    target_link_libraries(troupe INTERFACE ${target})
  endif()

  install(TARGETS ${target} EXPORT troupe INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY include/troupe TYPE INCLUDE OPTIONAL)
endfunction()

# Compiles schema/FILE into the target; sources then include "schema/FILE.h".
function(troupe_schema target file)
  find_program(TROUPE_CAPNP capnp REQUIRED)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/schema/${file})
  add_custom_command(
    OUTPUT ${output}.c++ ${output}.h
    COMMAND ${TROUPE_CAPNP} compile -oc++:${CMAKE_CURRENT_BINARY_DIR} schema/${file}
    DEPENDS schema/${file}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  add_custom_target(troupe_${file} DEPENDS ${output}.h)
  add_dependencies(${target} troupe_${file})
  target_sources(${target} PRIVATE ${output}.c++)
  target_compile_options(${target} PRIVATE ${troupe_schema_options})
  target_link_libraries(${target} PRIVATE troupe_deps::capnp troupe_deps::kj)
endfunction()
set(troupe_schema_options "SHELL:-include \"${PROJECT_SOURCE_DIR}/cmake/kj_comparisons.hpp\"")
