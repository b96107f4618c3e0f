# Read both by troupe's build and by find_package(troupe), since the modules are static libraries.

find_package(Threads REQUIRED)
find_package(LibLZMA REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(simdjson 3 REQUIRED CONFIG)
find_package(SQLite3 REQUIRED)
find_package(TBB REQUIRED CONFIG)
find_package(ZLIB REQUIRED)

# Imports a library that ships no CMake configuration, as troupe_deps::NAME.
function(troupe_import_library name header)
  if(TARGET troupe_deps::${name})
    return()
  endif()
  find_path(TROUPE_${name}_INCLUDE ${header} REQUIRED)
  find_library(TROUPE_${name}_LIBRARY ${name} REQUIRED)
  add_library(troupe_deps::${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(troupe_deps::${name} PROPERTIES
    IMPORTED_LOCATION ${TROUPE_${name}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${TROUPE_${name}_INCLUDE})
endfunction()

# libbacktrace lies among GCC's own files, where Clang finds it too. Its folder must come last, or Clang would take
# GCC's intrinsics for its own.
if(NOT TARGET troupe_deps::backtrace)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libbacktrace.a
                  OUTPUT_VARIABLE troupe_backtrace OUTPUT_STRIP_TRAILING_WHITESPACE)
  cmake_path(GET troupe_backtrace PARENT_PATH troupe_gcc_folder)
  add_library(troupe_deps::backtrace INTERFACE IMPORTED GLOBAL)
  set_target_properties(troupe_deps::backtrace PROPERTIES
    INTERFACE_LINK_LIBRARIES backtrace
    INTERFACE_COMPILE_OPTIONS "-idirafter${troupe_gcc_folder}/include")
endif()

troupe_import_library(caf_core caf/actor_system.hpp)
troupe_import_library(caf_io caf/io/middleman.hpp)
troupe_import_library(caf_openssl caf/openssl/manager.hpp)
troupe_import_library(capnp capnp/message.h)  # Its own configuration fails in a project without the C language.
troupe_import_library(cgraph graphviz/cgraph.h)
troupe_import_library(gvc graphviz/gvc.h)
troupe_import_library(kj kj/common.h)
troupe_import_library(xxhash xxhash.h)
