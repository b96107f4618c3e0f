add_library(fuzz_targets STATIC entry.cpp files.cpp graphs.cpp tables.cpp wire.cpp)
troupe_join_folders(fuzz_targets)
target_link_libraries(fuzz_targets PUBLIC
  troupe_runtime_internals troupe_actors_internals troupe_data_internals troupe_graphengine_internals)

add_executable(fuzz_examples examples.cpp)
target_link_libraries(fuzz_examples PRIVATE fuzz_targets)
add_test(NAME fuzz_examples COMMAND fuzz_examples)

if(CMAKE_CXX_FLAGS_RELEASE MATCHES "fuzzer")
  add_executable(fuzzer entry.cpp)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
