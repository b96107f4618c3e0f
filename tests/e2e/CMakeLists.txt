add_executable(scenarios scenarios.cpp)
set_target_properties(scenarios PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(scenarios PRIVATE troupe::actors)
