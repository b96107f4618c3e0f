add_library(fuzz_targets STATIC entry.cpp files.cpp graphs.cpp tables.cpp wire.cpp)
troupe_join_folders(fuzz_targets)
# The library has the entry point so that every build compiles it. The fuzzer's own copy must not clash with that.
set_source_files_properties(entry.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(fuzz_targets PUBLIC
  test_inside_runtime test_inside_actors test_inside_data test_inside_graphengine)

add_executable(fuzz_examples examples.cpp)
target_link_libraries(fuzz_examples PRIVATE fuzz_targets)
add_test(NAME fuzz_examples COMMAND fuzz_examples)

if(CMAKE_CXX_FLAGS_RELEASE MATCHES "fuzzer")
  add_executable(fuzzer entry.cpp)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
