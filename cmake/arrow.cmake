# Makes the target troupe_deps::arrow. `arrow_files` are the libraries that troupe has to carry, and
# `arrow_file_systems` is the name of the one for a file system, with {} for its kind.

add_library(troupe_deps::arrow INTERFACE IMPORTED GLOBAL)
find_package(Arrow 27 QUIET CONFIG)
if(Arrow_FOUND)
  find_package(ArrowCompute REQUIRED CONFIG)
  find_package(Parquet REQUIRED CONFIG)
  target_link_libraries(troupe_deps::arrow INTERFACE ArrowCompute::arrow_compute_shared Parquet::parquet_shared)
  set(arrow_file_systems libarrow_{}.so.${ARROW_SO_VERSION})
  return()
endif()

set(fetch ${PROJECT_SOURCE_DIR}/scripts/fetch-arrow)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${fetch})
execute_process(COMMAND ${fetch} OUTPUT_VARIABLE arrow OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed)
if(failed)
  message(FATAL_ERROR "Arrow could not be fetched. That takes pip and patchelf, which `./dev build` installs.")
endif()
file(GLOB arrow_files ${arrow}/lib/*)
file(GLOB linked ${arrow}/lib/libtroupe_arrow.so.* ${arrow}/lib/libtroupe_arrow_compute.so.*
                 ${arrow}/lib/libtroupe_parquet.so.*)
target_include_directories(troupe_deps::arrow INTERFACE ${arrow}/include)
target_link_libraries(troupe_deps::arrow INTERFACE ${linked})
string(REGEX MATCH "[0-9]+$" so_version "${linked}")
set(arrow_file_systems libtroupe_arrow_{}.so.${so_version})
