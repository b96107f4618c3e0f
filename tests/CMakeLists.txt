set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
find_package(rapidcheck REQUIRED CONFIG)
find_package(Eigen3 REQUIRED CONFIG)
find_package(Protobuf REQUIRED)

# Tests spend their time in the library, so optimising them would only slow the build.
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PRIVATE "TROUPE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
target_link_libraries(test_support PUBLIC troupe::dag rapidcheck)

# Only tests see private headers: test_inside_NAME has those of one module.
foreach(name runtime actors formats dag data graphengine)
  file(GLOB folders ${PROJECT_SOURCE_DIR}/${name}/src ${PROJECT_SOURCE_DIR}/${name}/*/src)
  add_library(test_inside_${name} INTERFACE)
  target_include_directories(test_inside_${name} INTERFACE ${folders} ${PROJECT_BINARY_DIR}/${name})
  target_link_libraries(test_inside_${name} INTERFACE troupe::${name} troupe_worker_headers troupe_links_headers)
endforeach()

# Each folder's tests run twice: alone on a private node, and submitted to a cluster of three. Those tagged
# [unit] need no cluster and run only the first time.
function(troupe_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(test_${folder} ${sources})
  troupe_join_folders(test_${folder})
  target_link_libraries(test_${folder} PRIVATE test_support ${ARGN})
  add_test(NAME ${folder} COMMAND test_${folder})
  add_test(NAME ${folder}_on_3_nodes
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/on-cluster $<TARGET_FILE:troupe_cli>
                   $<TARGET_FILE:test_${folder}> "~[unit]")
  set_tests_properties(${folder} ${folder}_on_3_nodes PROPERTIES TIMEOUT 900)
  # A private node keeps cached results in its home.
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT TROUPE_HOME=${PROJECT_BINARY_DIR}/tests/home)
endfunction()

troupe_tests(runtime test_inside_runtime troupe_links)
troupe_tests(actors test_inside_actors test_inside_runtime)
troupe_tests(formats test_inside_formats)
troupe_tests(dag test_inside_dag)
troupe_tests(data test_inside_data)
troupe_tests(graphengine test_inside_graphengine test_inside_runtime TBB::tbb)
troupe_tests(pipelines troupe::troupe)
troupe_tests(libraries Eigen3::Eigen protobuf::libprotobuf)
add_subdirectory(simulation)
add_subdirectory(fuzz)
add_subdirectory(e2e)
add_subdirectory(compatibility)
