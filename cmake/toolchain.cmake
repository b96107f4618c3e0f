# Settings for troupe's own targets. None of them reaches a project that links troupe.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# troupe is tested and measured at -O2. At CMake's default, GCC 12 also warns falsely about std::vector.
if(CMAKE_CXX_FLAGS_RELEASE STREQUAL "-O3 -DNDEBUG")
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
endif()

add_compile_options(-Wall -Wextra -fno-semantic-interposition)
if(TROUPE_WERROR)
  add_compile_options(-Werror)
endif()

find_program(TROUPE_CCACHE ccache)
if(TROUPE_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With a base directory, checkouts in different folders share their cache entries. So does a build by pip, which
  # may run in another locale.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_SLOPPINESS=locale ${TROUPE_CCACHE})
endif()

find_program(TROUPE_MOLD mold)
if(TROUPE_MOLD)
  add_link_options(-fuse-ld=mold)
endif()

# Tests send their programs to each node, which is slow under a sanitizer, and most of their bytes are line tables.
if(CMAKE_CXX_FLAGS_RELEASE MATCHES "-fsanitize=")
  add_link_options(LINKER:--compress-debug-sections=zlib)
endif()
