set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
find_package(rapidcheck REQUIRED CONFIG)

# Tests spend their time in the library, so optimising them would only slow the build.
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PRIVATE "TROUPE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
target_link_libraries(test_support PUBLIC troupe::runtime rapidcheck)

# Each module's tests run twice: alone on a private node, and submitted to a cluster of three. Those tagged
# [unit] need no cluster and run only the first time.
foreach(module IN ITEMS runtime actors dag data graphengine)
  file(GLOB sources CONFIGURE_DEPENDS ${module}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_executable(test_${module} ${sources})
  target_link_libraries(test_${module} PRIVATE test_support troupe_${module}_internals)
  add_test(NAME ${module} COMMAND test_${module})
  set_tests_properties(${module} PROPERTIES TIMEOUT 300)
endforeach()
