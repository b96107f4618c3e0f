cmake_minimum_required(VERSION 3.25)
project(troupe VERSION 0.1.0 DESCRIPTION "A distributed runtime for C++" LANGUAGES CXX)

option(TROUPE_BUILD_EXAMPLES "Build the examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(TROUPE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TROUPE_WERROR "Treat warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/toolchain.cmake)
include(cmake/troupe-dependencies.cmake)
include(cmake/modules.cmake)

add_library(troupe INTERFACE)
add_library(troupe::troupe ALIAS troupe)
target_include_directories(troupe INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

add_subdirectory(runtime)
add_subdirectory(actors)
add_subdirectory(dag)
add_subdirectory(data)
add_subdirectory(graphengine)
add_subdirectory(cli)

if(TROUPE_BUILD_EXAMPLES)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
if(TROUPE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/install.cmake)
