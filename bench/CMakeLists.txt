set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(troupe_bench ${sources})
troupe_join_folders(troupe_bench)
target_include_directories(troupe_bench PRIVATE ${PROJECT_BINARY_DIR}/runtime)  # For the version.
target_link_libraries(troupe_bench PRIVATE troupe::troupe ${troupe_fmt} OpenSSL::SSL)

file(GLOB scale_sources CONFIGURE_DEPENDS scale/*.cpp)
add_executable(troupe_scale ${scale_sources} skewed_graph.cpp wrk.cpp)
troupe_join_folders(troupe_scale)
target_include_directories(troupe_scale PRIVATE .)
target_link_libraries(troupe_scale PRIVATE troupe::troupe ${troupe_fmt})
